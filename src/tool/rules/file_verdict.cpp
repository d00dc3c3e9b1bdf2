// Finds the unit that decides for a file, within a package or by itself.
#include "tool/rules/file_verdict.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/compat/assess.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/facts/survey.hpp"
#include "tool/rules/gpus.hpp"

namespace cuprobe {
namespace {

/// The oldest driver on which the verdict holds; empty where that is newer than our tables.
std::optional<CudaVersion> assumed_driver(const Assessment& assessment, Capability gpu) {
  if (assessment.oldest_driver || !assessment.selected.empty()) return assessment.oldest_driver;
  const ArchitectureRow* known = find_architecture(gpu);
  if (known == nullptr) return std::nullopt;
  return known->first_driver;
}

bool is_usual(const Unit& unit, const PackagePart& part) {
  return unit.container != nullptr && !part.usual.empty() &&
         part.usual[unit.container - part.binary->containers.data()];
}

/// In a package that was built GPU by GPU, the unit that decides for a file. Null in any other.
const Unit* deciding_unit(const PackagePart& part, const std::vector<Unit>& units) {
  // Among narrow kernels, one for this GPU is all that can be asked.
  const bool best_counts = part.kind == PackagePart::Kind::candidate;
  const Unit* deciding = nullptr;
  for (const Unit& unit : units) {
    if (!is_usual(unit, part) && !(best_counts && part.usual.empty())) continue;
    if (unit.choice.cause == Cause::empty_image) continue;
    if (deciding == nullptr || is_better(outcome_of(unit.choice.cause),
                                         outcome_of(deciding->choice.cause)) == best_counts) {
      deciding = &unit;
    }
  }
  return deciding;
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

PartState state_of(const PackagePart& part, const std::vector<Unit>& units,
                   const DetailedAssessment& detailed, const Platform& platform,
                   bool can_use_compat) {
  PartState state = state_of(detailed.assessment, detailed.cause);
  // A package is never judged more harshly than its files would be alone.
  const Unit* deciding = deciding_unit(part, units);
  if (deciding != nullptr && !is_better(state.needed, outcome_of(deciding->choice.cause))) {
    state.cause = deciding->choice.cause;
    state.needed = outcome_of(state.cause);
  } else {
    deciding =
        find_first(units, [&](const Unit& unit) { return unit.choice.cause == state.cause; });
  }
  const Unit* own_failure = find_first(units, [&](const Unit& unit) {
    return unit.choice.cause == Cause::no_image && target_set(*unit.container) == part.own_targets;
  });
  if (own_failure != nullptr) {
    deciding = own_failure;
    state.cause = Cause::no_image;
    state.needed = Verdict::fails;
  }
  const Unit* refused = nullptr;
  const Unit* compiled = nullptr;
  for (const Unit& unit : units) {
    const Cause cause = unit.choice.cause;
    if (unit.container == nullptr) state.is_unreadable = true;
    if (!unit.general && !is_usual(unit, part)) continue;
    state.jit_ptx_bytes += jit_ptx_bytes(unit);
    if (outcome_of(cause) == Verdict::jit) compiled = &unit;
    if (outcome_of(cause) == Verdict::fails &&
        (lies_with_driver(cause) || cause == Cause::ptx_for_other_gpu)) {
      refused = &unit;
    }
  }
  const auto remedy_of = [&](const Unit* unit) {
    return unit != nullptr ? remedy_for(*unit, *part.binary, platform, can_use_compat) : Remedy();
  };
  if (refused != nullptr) state.refusal = refused->choice.cause;
  state.remedy = remedy_of(deciding);
  state.refusal_remedy = remedy_of(refused);
  state.jit_remedy = remedy_of(compiled != nullptr ? compiled : deciding);
  return state;
}

/// The driver's word goes before ours.
void take_confirmation(const std::shared_ptr<const Confirmation>& confirmation,
                       JudgedPart& judged) {
  FileOutcome& outcome = judged.outcome;
  outcome.confirmation = confirmation;
  if (confirmation->settled + confirmation->disagreed == 0) return;
  outcome.assessment = confirmation->assessment;
  const Verdict general = outcome.assessment.general;
  if (general == Verdict::native) outcome.cause = Cause::loaded_by_driver;
  if (general == Verdict::jit) outcome.cause = Cause::compiled_by_driver;
  if (general == Verdict::fails) outcome.cause = Cause::refused_by_driver;
  judged.state = state_of(outcome.assessment, outcome.cause);
}

}  // namespace

JudgedPart judge_file(const PackagePart& part, std::size_t column_index,
                      const Situation& situation) {
  const Survey& survey = situation.survey;
  const Question& question = situation.question;
  const Column& column = question.columns[column_index];
  const Platform platform = platform_for(part.file->location, column, survey);
  // cuda-compat is for Linux.
  const bool compat_serves = can_use_compat(column) && part.binary->format != Format::windows;
  const Wording wording{Audience::builder, compat_serves, true, question.cache_disabled_by};
  std::vector<Unit> units = find_units(*part.binary, platform);
  DetailedAssessment detailed = conclude(units, *part.binary, platform, question.policy, wording);

  const auto file = static_cast<std::size_t>(part.file - survey.code.data());
  JudgedPart judged{
      &part, file, {}, state_of(part, units, detailed, platform, wording.can_use_compat)};
  FileOutcome& outcome = judged.outcome;
  outcome.assessment = std::move(detailed.assessment);
  outcome.cause = detailed.cause;
  outcome.driver = column.platform.driver ? column.platform.driver
                                          : assumed_driver(outcome.assessment, platform.gpu);
  for (const Unit& unit : units) outcome.jit_ptx_bytes += jit_ptx_bytes(unit);
  if (const auto known = question.evidence.find({file, column_index});
      known != question.evidence.end()) {
    if (known->second.confirmation) take_confirmation(known->second.confirmation, judged);
    if (!known->second.missing_kernels.empty()) {
      outcome.assessment.missing_kernels = known->second.missing_kernels;
    }
  }
  return judged;
}

bool is_better(Verdict a, Verdict b) {
  constexpr Verdict kBestFirst[] = {Verdict::native, Verdict::jit, Verdict::unknown};
  const auto place = [&](Verdict verdict) {
    return std::find(std::begin(kBestFirst), std::end(kBestFirst), verdict);
  };
  return place(a) < place(b);
}

}  // namespace cuprobe
