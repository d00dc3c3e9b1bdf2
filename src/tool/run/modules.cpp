// Judges each load, and finds the package of each file that had trouble.
#include "tool/run/modules.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/assess.hpp"
#include "core/compat/remedy.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/packages.hpp"
#include "tool/inventory/manifest.hpp"
#include "tool/inventory/packages.hpp"

namespace cuprobe {
namespace {

/// Without the loader's `lib/../../`, but under the name that the program knows.
std::optional<std::string> tidy_path(std::string_view path) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (ends_with(path, kDeleted)) path.remove_suffix(kDeleted.size());
  // In a run within a run, the outer one is called by the inner one's library.
  if (path.empty() || file_name(path) == watch::kLibraryFile) return std::nullopt;
  const auto folder = contains(path, "/.") ? real_path(folder_of(path)) : std::nullopt;
  return folder ? cat(*folder, '/', file_name(path)) : std::string(path);
}

struct Tally {
  LoadedCode code;

  std::uint32_t last_failure = 0;
  double longest_jit_ms = -1;
  std::set<std::pair<std::size_t, std::string>> named;  ///< The kernels of each failure.

  void add(LoadFailure failure) {
    const auto is_alike = [&](const LoadFailure& other) {
      return other.cuda_error == failure.cuda_error && other.cause.reason == failure.cause.reason;
    };
    std::vector<std::string> kernels = std::exchange(failure.kernels, {});
    LoadFailure* alike = find_first(code.failures, is_alike);
    if (alike == nullptr) alike = &code.failures.emplace_back(std::move(failure));
    for (std::string& kernel : kernels) {
      const bool is_new = named.emplace(alike - code.failures.data(), kernel).second;
      if (is_new) alike->kernels.push_back(std::move(kernel));
    }
  }

  void add(const Load& load, LoadOutcome outcome) {
    add_counts(outcome.counts, code.loads, load.count);

    if (outcome.jit_cause) code.jit_ms += load.milliseconds;
    if (outcome.jit_cause && load.milliseconds > longest_jit_ms) {
      longest_jit_ms = load.milliseconds;
      code.jit_cause = std::move(outcome.jit_cause);
    }
    if (!code.unknown_cause) code.unknown_cause = std::move(outcome.unknown_cause);
    if (!outcome.failures.empty()) last_failure = std::max(last_failure, load.last_failure);
    for (LoadFailure& failure : outcome.failures) add(std::move(failure));
  }

  bool is_empty() const {
    const UnitCounts& loads = code.loads;
    return loads.native + loads.jit + loads.unknown == 0 && code.failures.empty();
  }
  auto weight() const { return std::tuple(last_failure, code.loads.fails, code.jit_ms); }
};

Tally tally_of(const std::vector<const Load*>& loads, CodeFinder& finder, Audience audience) {
  Tally tally;
  for (const Load* load : loads) tally.add(*load, judge_load(*load, finder, audience));
  return tally;
}

/// Whether it is one of NVIDIA's libraries, in a release that has code for these GPUs.
bool serves_its_gpus(const LoadedCode& code, const std::vector<const Load*>& loads) {
  const std::string file = code.path.value_or(code.caller.value_or(""));
  const NvidiaLibrary* library = find_nvidia_library(file);
  // The runtime and the compilers load other people's code.
  if (library == nullptr || library->use == LibraryUse::runtime) return false;
  std::map<Capability, Platform> platforms;
  for (const Load* load : loads) {
    for (const Platform& platform : load->platforms) platforms.emplace(platform.gpu, platform);
  }
  // Reading a whole library can take a second.
  if (platforms.size() == 1 && code.loads.native > 0) return true;
  const Result<Binary> binary = inspect_file(file);
  return binary && !platforms.empty() && !any(platforms, [&](const auto& each) {
           return concern_of(assess(*binary, each.second)) >= Concern::jit;
         });
}

}  // namespace

void add_counts(const UnitCounts& more, UnitCounts& total, std::size_t times) {
  total.native += more.native * times;
  total.jit += more.jit * times;
  total.fails += more.fails * times;
  total.unknown += more.unknown * times;
}

std::vector<LoadedCode> modules_of(const std::vector<Load>& loads, CodeFinder& finder) {
  std::map<std::pair<std::optional<std::string>, std::optional<std::string>>,
           std::vector<const Load*>>
      by_origin;
  for (const Load& load : loads) {
    const auto path = tidy_path(load.file);
    by_origin[{path, path ? std::nullopt : tidy_path(load.caller)}].push_back(&load);
  }
  // Reading an environment's records takes time, so a run in which all was native is spared it.
  std::vector<std::string> troubled;
  std::vector<Tally> tallies;
  for (const auto& [origin, own] : by_origin) {
    const auto& [path, caller] = origin;
    LoadedCode& code =
        tallies.emplace_back(tally_of(own, finder, path ? Audience::builder : Audience::generator))
            .code;
    code.path = path;
    code.caller = caller;
    if (code.jit_cause || code.unknown_cause || !code.failures.empty()) {
      troubled.push_back(path.value_or(caller.value_or("")));
    }
  }
  PackageIndex index(manifests_above(troubled));
  for (Tally& tally : tallies) {
    const LoadedCode code = tally.code;
    const std::string file = code.path.value_or(code.caller.value_or(""));
    const Distribution* owner =
        includes(troubled, file) ? index.ownership_of(Location(file)).owner : nullptr;
    if (owner == nullptr) continue;
    if (code.path) {
      tally = tally_of(by_origin[{code.path, code.caller}], finder, Audience::installer);
    }
    tally.code.path = code.path;
    tally.code.package = owner->name;
    tally.code.package_version = owner->version;
  }
  std::vector<Tally*> order;
  for (Tally& tally : tallies) {
    LoadedCode& code = tally.code;
    code.is_served_library = serves_its_gpus(code, by_origin[{code.path, code.caller}]);
    if (!tally.is_empty()) order.push_back(&tally);
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const Tally* a, const Tally* b) { return a->weight() > b->weight(); });

  std::vector<LoadedCode> modules;
  modules.reserve(order.size());
  for (Tally* tally : order) modules.push_back(std::move(tally->code));
  return modules;
}

}  // namespace cuprobe
