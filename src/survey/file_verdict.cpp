#include "survey/file_verdict.hpp"

#include <algorithm>

#include <cuprobe/summary.hpp>

#include "arch/tables.hpp"
#include "report/survey/sentences.hpp"

namespace cuprobe {
namespace {

/// The oldest driver on which the verdict holds; empty where that is newer than our tables.
std::optional<CudaVersion> assumed_driver(const Assessment& assessment, Capability gpu) {
  if (assessment.oldest_driver || !assessment.selected.empty()) return assessment.oldest_driver;
  const ArchitectureRow* known = find_architecture(gpu);
  if (known == nullptr) return std::nullopt;
  return known->first_driver;
}

/// The size of the PTX that the driver compiles for a unit.
std::uint64_t jit_ptx_bytes(const UnitVerdict& unit, const Binary& binary) {
  if (unit.verdict != Verdict::jit || !unit.container || !unit.image) return 0;
  return binary.containers[*unit.container].images[*unit.image].expanded_bytes;
}

bool is_usual(const UnitVerdict& unit, const PackagePart& part) {
  return unit.container && !part.usual.empty() && part.usual[*unit.container];
}

/// In a package that was built GPU by GPU, the unit that speaks for a file. Null in any other.
const UnitVerdict* speaker_for(const PackagePart& part, const std::vector<UnitVerdict>& units) {
  // Among narrow kernels, one for this GPU is all that can be asked.
  const bool best_counts = part.kind == PackagePart::Kind::candidate;
  const UnitVerdict* speaker = nullptr;
  for (const UnitVerdict& unit : units) {
    if (!is_usual(unit, part) && !(best_counts && part.usual.empty())) continue;
    if (unit.cause == Cause::empty_image) continue;
    if (speaker == nullptr || is_better(unit.verdict, speaker->verdict) == best_counts) {
      speaker = &unit;
    }
  }
  return speaker;
}

/// From the file's own verdict alone.
PartState state_of(const Assessment& assessment, std::optional<Cause> cause) {
  PartState state;
  const bool is_open =
      assessment.verdict == Verdict::unknown && assessment.general == Verdict::fails;
  state.needed = is_open ? Verdict::unknown : assessment.general;
  state.cause = cause.value_or(Cause::unreadable);
  return state;
}

PartState state_of(const PackagePart& part, const DetailedAssessment& detailed) {
  PartState state = state_of(detailed.assessment, detailed.cause);
  // A package is never judged more harshly than its files would be alone.
  const UnitVerdict* speaker = speaker_for(part, detailed.units);
  if (speaker != nullptr && !is_better(state.needed, speaker->verdict)) {
    state.needed = speaker->verdict;
    state.cause = speaker->cause;
  }
  for (const UnitVerdict& unit : detailed.units) {
    if (!unit.container) state.is_unreadable = true;
    if (!unit.general && !is_usual(unit, part)) continue;
    state.jit_ptx_bytes += jit_ptx_bytes(unit, *part.binary);
    const bool was_picked = lies_with_driver(unit.cause) || unit.cause == Cause::ptx_for_other_gpu;
    if (unit.verdict == Verdict::fails && was_picked) state.refusal = unit.cause;
  }
  return state;
}

void ask(const Binary& binary, const Column& column, const CheckOptions& options,
         FileVerdict& verdict, std::vector<Error>& errors) {
  auto confirmation = ask_driver(binary, *column.device, options.policy, options.probe);
  if (!confirmation) return errors.push_back(confirmation.error());
  verdict.outcome.assessment = confirmation->assessment;
  // Where the driver corrects us, what we worked out unit by unit no longer holds.
  if (confirmation->settled + confirmation->disagreed > 0) {
    const Verdict general = confirmation->assessment.general;
    if (general == Verdict::native) verdict.outcome.cause = Cause::loaded_by_driver;
    if (general == Verdict::jit) verdict.outcome.cause = Cause::compiled_by_driver;
    if (general == Verdict::fails) verdict.outcome.cause = Cause::refused_by_driver;
    verdict.state = state_of(confirmation->assessment, verdict.outcome.cause);
  }
  verdict.outcome.confirmation = std::make_shared<Confirmation>(std::move(*confirmation));
}

}  // namespace

bool is_better(Verdict a, Verdict b) {
  constexpr Verdict kBestFirst[] = {Verdict::native, Verdict::jit, Verdict::unknown};
  const auto place = [&](Verdict verdict) {
    return std::find(std::begin(kBestFirst), std::end(kBestFirst), verdict);
  };
  return place(a) < place(b);
}

FileVerdict judge_file(const PackagePart& part, const Column& column, const CompatLibraries& compat,
                       const CheckOptions& options, std::vector<Error>& errors) {
  const Binary& binary = *part.binary;
  const Platform platform = compat.platform_for(binary.path, column);
  DetailedAssessment detailed = assess_units(binary, platform, options.policy);
  FileVerdict verdict{{}, state_of(part, detailed)};
  FileOutcome& outcome = verdict.outcome;
  outcome.assessment = std::move(detailed.assessment);
  outcome.cause = detailed.cause;
  outcome.driver = column.platform.driver;
  if (!outcome.driver) outcome.driver = assumed_driver(outcome.assessment, column.platform.gpu);
  if (options.ask_driver && has_device_code(binary)) ask(binary, column, options, verdict, errors);

  for (const UnitVerdict& unit : detailed.units) {
    outcome.jit_ptx_bytes += jit_ptx_bytes(unit, binary);
  }
  const bool pays_jit =
      outcome.assessment.verdict == Verdict::jit || outcome.assessment.general == Verdict::jit;
  if (pays_jit && outcome.jit_ptx_bytes > 0) {
    outcome.assessment.reason += "; that is " + jit_cost(outcome.jit_ptx_bytes);
  }
  return verdict;
}

}  // namespace cuprobe
