// The one line and the fix that a package gets on each GPU, for JSON and the APIs.
#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/reasons.hpp"
#include "core/compat/remedy.hpp"
#include "core/compat/selection.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/advice/actions.hpp"
#include "tool/advice/advice.hpp"
#include "tool/facts/packages.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/shell.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/parts.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// One package on one column.
class PackageReason {
 public:
  PackageReason(const JudgedPackage& judged, std::size_t column, const Situation& situation,
                const Verdicts& verdicts)
      : judged_(judged),
        column_(column),
        outcome_(judged.outcomes[column]),
        situation_(situation),
        verdicts_(verdicts) {}

  std::string text() const {
    const char* verb = " runs on the ";
    if (!any(judged_.files, [&](std::size_t file) { return loads(file); })) {
      verb = " has only optional code, and none for the ";
    }
    if (outcome_.verdict == PackageVerdict::unknown) verb = " may not run on the ";
    if (outcome_.verdict == PackageVerdict::fails) {
      verb = lies_with_driver(*outcome_.cause) ? " does not load on the " : " has no code for the ";
    }
    std::string text = cat(judged_.package->title(), verb, situation_.columns[column_].label);
    for (const PackageTopic topic : topics_of(outcome_)) {
      if (topic == PackageTopic::failure) text += failure();
      if (topic == PackageTopic::limits) text += limits();
      if (topic == PackageTopic::jit) {
        text += " through a JIT, with " +
                jit_cost(outcome_.jit_ptx_bytes, situation_.question.cache_disabled_by);
      }
    }
    return printable(text);
  }

 private:
  const FileOutcome& outcome_of(std::size_t file) const {
    return verdicts_.files[file].outcomes[column_];
  }
  bool loads(std::size_t file) const { return loads_in_part(outcome_of(file)); }
  const std::string& path_of(std::size_t file) const {
    return situation_.survey.code[file].path_in_package;
  }

  /// "a.so", or "part of a.so (such as gemm())".
  std::string missing_part(std::size_t file) const {
    constexpr std::size_t kLongest = 40;
    if (!loads(file)) return path_of(file);
    const std::vector<std::string>& kernels = outcome_of(file).assessment.missing_kernels;
    if (kernels.empty() || path_of(file).size() > kLongest) return "part of " + path_of(file);
    return cat("part of ", path_of(file), " (such as ", kernels[0].substr(0, kLongest),
               kernels[0].size() > kLongest ? "...)" : ")");
  }

  std::string failure() const {
    const std::size_t first = outcome_.at_fault[0];
    if (const char* doubt = explain(judged_.doubts[column_])) return cat(": ", doubt);
    if (outcome_.verdict == PackageVerdict::unknown) {
      return cat(": ", path_of(first), ": ", outcome_of(first).assessment.reason);
    }
    if (lies_with_driver(*outcome_.cause)) return ": " + refusal();
    const auto is_core_that_loads = [&](std::size_t file) {
      return judged_.part_of(file).kind == PackagePart::Kind::core && loads(file);
    };
    if (!any(judged_.files, is_core_that_loads)) return "";
    std::vector<std::string> files;
    for (const std::size_t file : outcome_.at_fault) files.push_back(missing_part(file));
    return " in " + first_few(files, 2);
  }

  std::string refusal() const {
    const Platform& platform = situation_.columns[column_].platform;
    const std::string driver = driver_name(platform.driver.value_or(CudaVersion{}), platform.gpu);
    switch (*outcome_.cause) {
      case Cause::jit_disabled:
        return cat("it needs a JIT, which ", platform.jit.disabled_by.value_or(""), " forbids");
      case Cause::gpu_too_new: return cat("a driver for ", driver, " does not know this GPU");
      case Cause::gpu_dropped: return cat("a driver for ", driver, " has dropped this GPU");
      case Cause::ptx_too_new: return cat("its PTX is too new for a driver for ", driver);
      default: return cat("its code is too new for a driver for ", driver);
    }
  }

  /// The bytes cannot show whether a package can do without its largest file, so that is said
  /// first.
  std::string limits() const {
    const auto size_of = [&](std::size_t file) {
      return count_units(*judged_.part_of(file).binary);
    };
    const std::size_t largest =
        *std::max_element(judged_.files.begin(), judged_.files.end(),
                          [&](std::size_t a, std::size_t b) { return size_of(a) < size_of(b); });
    const std::vector<std::size_t> lost = lost_files(judged_, column_, verdicts_);
    const bool is_at_risk = size_of(largest) > 1 && includes(lost, largest);
    // Beside a module that is lost, code for other GPUs is not worth a mention.
    return cat(is_at_risk ? " only if it can do without its largest file, " + path_of(largest) : "",
               "; unavailable: ", list_of(lost.empty() ? outcome_.unavailable : lost));
  }

  std::string list_of(const std::vector<std::size_t>& files) const {
    std::vector<std::string> items;
    std::vector<std::size_t> data;
    for (const std::size_t file : files) {
      const auto& cause = outcome_of(file).cause;
      if (judged_.part_of(file).kind == PackagePart::Kind::data) {
        data.push_back(file);
      } else {
        items.push_back(missing_part(file) + (cause && lies_with_driver(*cause) && !loads(file)
                                                  ? " (needs a newer driver)"
                                                  : ""));
      }
    }
    if (!data.empty()) {
      items.push_back(data.size() == 1 ? path_of(data[0])
                                       : cat(data.size(), " files of loose kernels"));
    }
    return first_few(items, 2);
  }

  const JudgedPackage& judged_;
  std::size_t column_;
  const PackageOutcome& outcome_;
  const Situation& situation_;
  const Verdicts& verdicts_;
};

void add_fix(const JudgedPackage& judged, std::size_t column, const Situation& situation,
             PackageOutcome& outcome) {
  const std::vector<PackageTopic> topics = topics_of(outcome);
  if (topics.empty() || topics[0] == PackageTopic::limits) return;
  const Distribution& package = *judged.package;
  Remedy remedy = judged.remedies[column];
  // A JIT is not worth another PyTorch where its makers chose it, and only the rules know that.
  const Severity severity = outcome.passed ? Severity::note : Severity::error;
  const Advice advice = advise({FindingId::package_fails,
                                severity,
                                PackageTrouble{&judged, topics[0], remedy},
                                &package,
                                {column}},
                               situation);
  const auto* change =
      advice.actions.empty() ? nullptr : std::get_if<SwitchTorchBuild>(advice.actions.data());
  if (change != nullptr) remedy.known_build = cat("PyTorch's build for CUDA ", change->index.cuda);
  const bool is_own = package.is_users_own() && !situation.relations.is_nvidia_library(&package) &&
                      change == nullptr;
  outcome.fix = fix_for(is_own ? Audience::builder : Audience::installer, remedy);
  if (outcome.fix) outcome.command = command_for(advice, situation.survey);
}

}  // namespace

CheckedPackage explain(const JudgedPackage& judged, const Situation& situation,
                       const Verdicts& verdicts) {
  CheckedPackage package{*judged.package, judged.files, judged.outcomes};
  for (std::size_t column = 0; column < package.outcomes.size(); ++column) {
    package.outcomes[column].reason = PackageReason(judged, column, situation, verdicts).text();
    add_fix(judged, column, situation, package.outcomes[column]);
  }
  return package;
}

}  // namespace cuprobe
