// Sums up a file's units in one verdict, and applies the policy to it.
#include "core/compat/assess.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/log.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/demangle.hpp"
#include "core/base/log.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/reasons.hpp"
#include "core/compat/remedy.hpp"
#include "core/compat/selection.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kNamedKernels = 3;
constexpr std::size_t kLongestName = 160;

Verdict overall(const UnitCounts& units) {
  const bool some_load = units.native + units.jit > 0;
  if (units.fails > 0 && some_load) return Verdict::partial;
  if (units.unknown > 0) return Verdict::unknown;
  if (units.fails > 0) return Verdict::fails;
  if (units.jit > 0) return Verdict::jit;
  return some_load ? Verdict::native : Verdict::no_device_code;
}

/// The worst first; among equals, general code first.
std::vector<const Unit*> worst_first(const std::vector<Unit>& units) {
  std::vector<const Unit*> order;
  for (const Verdict outcome : {Verdict::fails, Verdict::unknown, Verdict::jit, Verdict::native}) {
    for (const bool general : {true, false}) {
      for (const Unit& unit : units) {
        if (unit.general == general && outcome_of(unit) == outcome) order.push_back(&unit);
      }
    }
  }
  return order;
}

std::vector<std::string> missing_kernels(const std::vector<const Unit*>& order) {
  std::vector<std::string> names;
  for (const Unit* unit : order) {
    // Where general code fails, the kernels for other GPUs would only distract.
    if (outcome_of(*unit) != Verdict::fails || unit->general != order[0]->general) break;
    if (unit->container == nullptr) continue;
    for (const std::string& kernel : unit->container->sample_kernels) {
      std::string name = demangle(kernel);
      if (name.size() > kLongestName) name.replace(kLongestName, name.size(), "...");
      if (!includes(names, name)) names.push_back(std::move(name));
      if (names.size() == kNamedKernels) return names;
    }
  }
  return names;
}

std::optional<CudaVersion> oldest_driver(const std::vector<Unit>& units, const Platform& platform) {
  std::optional<CudaVersion> oldest;
  for (const Unit& unit : units) {
    const Cause cause = unit.choice.cause;
    if (loads(cause) || wants_newer_driver(cause) || cause == Cause::cubin_may_fit) {
      oldest = std::max(oldest, std::optional(unit.choice.needs));
    }
  }
  const bool listed = oldest != kUnlistedDriver && find_architecture(platform.gpu) != nullptr;
  return listed ? oldest : std::nullopt;
}

void apply(const Policy& policy, Assessment& result) {
  const bool partial = result.verdict == Verdict::partial;
  const Verdict deciding = partial ? result.general : result.verdict;
  const bool rejected = deciding == Verdict::fails || (partial && policy.require_complete) ||
                        (deciding == Verdict::jit && policy.require_native);
  result.undecided = !rejected && deciding == Verdict::unknown;
  result.passed = !rejected && !result.undecided;
}

UnitVerdict verdict_of(const Unit& unit, const Binary& binary) {
  UnitVerdict verdict{{}, {}, outcome_of(unit), unit.choice.cause, unit.general};
  if (unit.container == nullptr) return verdict;
  verdict.container = unit.container - binary.containers.data();
  const std::vector<Image>& images = unit.container->images;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (&images[i] == unit.choice.image) verdict.image = i;
  }
  return verdict;
}

void log_choice(const Unit& unit, const Binary& binary, const Platform& platform) {
  if (unit.container == nullptr) return;
  const std::string where = cat(binary.path, " at ", hex(unit.container->offset), ": ");
  for (const Image& image : unit.container->images) {
    log::debug(where, &image == unit.choice.image ? "chose " : "passed over ", image.target);
  }
  log::debug(where, outcome_of(unit), ": ", explain(unit, binary, platform));
}

}  // namespace

std::uint64_t jit_ptx_bytes(const Unit& unit) {
  const Image* image = unit.choice.image;
  return outcome_of(unit) == Verdict::jit && image != nullptr ? image->expanded_bytes : 0;
}

void count_outcome(Verdict outcome, UnitCounts& counts) {
  switch (outcome) {
    case Verdict::native: ++counts.native; break;
    case Verdict::jit: ++counts.jit; break;
    case Verdict::fails: ++counts.fails; break;
    default: ++counts.unknown;
  }
}

DetailedAssessment conclude(std::vector<Unit>& units, const Binary& binary,
                            const Platform& platform, const Policy& policy,
                            const Wording& wording) {
  mark_general(units, binary, policy);
  DetailedAssessment detailed;
  Assessment& result = detailed.assessment;
  detailed.units.reserve(units.size());
  std::uint64_t ptx_bytes = 0;
  for (const Unit& unit : units) {
    detailed.units.push_back(verdict_of(unit, binary));
    count_outcome(outcome_of(unit), result.units);
    ptx_bytes += jit_ptx_bytes(unit);
    const Image* image = unit.choice.image;
    if (loads(unit.choice.cause) && image != nullptr) insert_sorted(result.selected, image->target);
    if (log::enabled(LogLevel::debug)) log_choice(unit, binary, platform);
  }
  result.verdict = result.general = overall(result.units);
  if (units.empty()) {
    result.passed = true;
    result.reason = explain_no_units(binary, platform);
    return detailed;
  }
  const std::vector<const Unit*> order = worst_first(units);
  const Unit* worst_general = *find_first(order, [](const Unit* unit) { return unit->general; });
  result.general = outcome_of(*worst_general);
  apply(policy, result);
  result.missing_kernels = missing_kernels(order);
  result.oldest_driver = oldest_driver(units, platform);
  result.cuda_error =
      order[0]->driver_error != 0 ? order[0]->driver_error : cuda_error_of(order[0]->choice.cause);

  const bool partial = result.verdict == Verdict::partial;
  const auto has_verdict = [&](const Unit* unit) { return outcome_of(*unit) == result.verdict; };
  const Unit* deciding = partial ? worst_general : *find_first(order, has_verdict);
  detailed.cause = deciding->choice.cause;
  std::string reason = explain(*deciding, binary, platform);
  if (partial) {
    reason = partial_reason(result, units, reason, binary);
  } else if (result.verdict == Verdict::jit && result.units.native > 0) {
    reason = cat(result.units.jit, " of ", units.size(), " source files lack a cubin: ", reason);
  }
  reason += platform_notes(platform);
  if (wording.gives_jit_cost && ptx_bytes > 0 &&
      (result.verdict == Verdict::jit || result.general == Verdict::jit)) {
    reason += "; that is " + jit_cost(ptx_bytes, wording.cache_disabled_by);
  }
  result.reason = printable(reason);
  const bool only_incomplete = partial && policy.require_complete && loads(deciding->choice.cause);
  const Unit& to_mend = only_incomplete ? *order[0] : *deciding;
  result.fix =
      fix_for(wording.audience, remedy_for(to_mend, binary, platform, wording.can_use_compat));
  return detailed;
}

DetailedAssessment assess_units(const Binary& binary, const Platform& platform,
                                const Policy& policy) {
  std::vector<Unit> units = find_units(binary, platform);
  return conclude(units, binary, platform, policy);
}

Assessment assess(const Binary& binary, const Platform& platform, const Policy& policy) {
  return assess_units(binary, platform, policy).assessment;
}

Concern concern_of(const Assessment& assessment) {
  if (!assessment.passed) return assessment.undecided ? Concern::undecided : Concern::rejected;
  if (assessment.verdict == Verdict::jit || assessment.general == Verdict::jit) return Concern::jit;
  if (assessment.verdict == Verdict::partial) return Concern::specialised;
  return assessment.verdict == Verdict::native ? Concern::native : Concern::no_device_code;
}

bool is_native(const Assessment& assessment) {
  const Concern concern = concern_of(assessment);
  return concern == Concern::native || concern == Concern::specialised;
}

bool runs_natively(const Binary& binary, const Platform& platform) {
  return is_native(assess(binary, platform));
}

const char* to_string(Concern concern) {
  return name_of(concern, "no_device_code", "native", "specialised", "jit", "undecided",
                 "rejected");
}

std::ostream& operator<<(std::ostream& out, const Assessment& assessment) {
  return out << cat(assessment.verdict, ": ", assessment.reason);
}

const char* to_string(Verdict verdict) {
  return name_of(verdict, "native", "jit", "partial", "fails", "no_device_code", "unknown");
}

}  // namespace cuprobe
