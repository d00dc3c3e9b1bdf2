// Picks the files that a package must have on a GPU, and blames those that do not load.
#include "tool/rules/package_verdict.hpp"

#include <algorithm>
#include <map>

#include <cuprobe/binary.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/units.hpp>

#include "core/base/ranges.hpp"
#include "core/compat/selection.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/base/names.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/rules/parts.hpp"

namespace cuprobe {
namespace {

using PartKind = PackagePart::Kind;
using Parts = std::vector<const JudgedPart*>;

Verdict end_of(const JudgedPart& judged) {
  if (judged.state.refusal) return Verdict::fails;
  if (judged.state.is_unreadable && judged.state.needed != Verdict::fails) return Verdict::unknown;
  return judged.state.needed;
}

/// Between two that fail, one that a newer driver would load is the nearer miss.
bool ends_better(const JudgedPart* a, const JudgedPart* b) {
  if (end_of(*a) != end_of(*b)) return is_better(end_of(*a), end_of(*b));
  if (end_of(*a) != Verdict::fails) return false;
  if (a->state.refusal && b->state.refusal) {
    return a->outcome.assessment.oldest_driver < b->outcome.assessment.oldest_driver;
  }
  return a->state.refusal.has_value();
}

/// The files that the package turns to on this GPU, and of those the ones that it must have.
struct Selection {
  Parts used;
  Parts required;
};

Selection select_parts(const std::vector<JudgedPart>& parts) {
  std::vector<Parts> choices;  // The package takes one file from each.
  std::map<std::size_t, Parts> alternatives;
  for (const JudgedPart& judged : parts) {
    const PackagePart& part = *judged.part;
    if (part.kind == PartKind::data || part.kind == PartKind::extra) continue;
    if (part.alternatives) {
      alternatives[*part.alternatives].push_back(&judged);
    } else {
      choices.push_back({&judged});
    }
  }
  for (const auto& group : alternatives) choices.push_back(group.second);

  Selection selection;
  Parts candidates;
  for (const Parts& choice : choices) {
    const JudgedPart* best = *std::min_element(choice.begin(), choice.end(), ends_better);
    selection.used.push_back(best);
    const bool is_core =
        any(choice, [](const auto* each) { return each->part->kind == PartKind::core; });
    // Neither a refusal by the driver nor code that we cannot read is a gap that the builder chose.
    if (is_core || best->state.refusal || best->state.is_unreadable) {
      selection.required.push_back(best);
    }
    if (best->part->kind == PartKind::candidate) candidates.push_back(best);
  }
  if (!candidates.empty()) {
    const JudgedPart* best = *std::min_element(candidates.begin(), candidates.end(), ends_better);
    if (!includes(selection.required, best)) selection.required.push_back(best);
  }
  return selection;
}

/// A driver that does not know the GPU loads nothing at all, not even data.
void require_a_working_driver(const std::vector<JudgedPart>& parts, Parts& required) {
  const JudgedPart* refused = find_first(parts, [](const JudgedPart& judged) {
    return judged.state.refusal == Cause::gpu_too_new || judged.state.refusal == Cause::gpu_dropped;
  });
  if (refused != nullptr && required.empty()) required.push_back(refused);
}

/// Missing code goes before the driver, since no driver would mend it. Then a library that the
/// package links goes before a module that few import, as libtorch_cuda does.
void blame(Parts faulty, PackageOutcome& outcome, Remedy& remedy) {
  const auto lacks_code = [](const JudgedPart* judged) {
    return judged->state.needed == Verdict::fails && !lies_with_driver(judged->state.cause);
  };
  const auto is_linked = [](const JudgedPart* judged) { return judged->part->is_linked; };
  std::stable_partition(faulty.begin(), faulty.end(), is_linked);
  std::stable_partition(faulty.begin(), faulty.end(), lacks_code);
  const PartState& first = faulty[0]->state;
  outcome.cause = lacks_code(faulty[0]) ? first.cause : first.refusal.value_or(first.cause);
  remedy = outcome.cause == first.cause ? first.remedy : first.refusal_remedy;
  for (const JudgedPart* judged : faulty) {
    if (remedy.newer_driver) {
      remedy.newer_driver = std::max(remedy.newer_driver, judged->outcome.assessment.oldest_driver);
    }
  }
  for (const JudgedPart* judged : faulty) outcome.at_fault.push_back(judged->file);
}

Parts ending_in(Verdict verdict, Parts parts) {
  remove_where(parts, [&](const JudgedPart* judged) { return end_of(*judged) != verdict; });
  return parts;
}

/// Files in which nothing loads come first.
std::vector<std::size_t> unavailable_in(const std::vector<JudgedPart>& parts) {
  std::vector<std::size_t> whole;
  std::vector<std::size_t> in_part;
  for (const JudgedPart& judged : parts) {
    const UnitCounts& units = judged.outcome.assessment.units;
    // Cubins that a library keeps as data are no units where they do not load.
    const bool has_only_unfit_data = judged.outcome.assessment.verdict == Verdict::no_device_code &&
                                     any(judged.part->binary->containers, is_embedded);
    if (units.fails + units.unknown == 0 && !has_only_unfit_data) continue;
    if (units.native + units.jit == 0) {
      whole.push_back(judged.file);
    } else {
      in_part.push_back(judged.file);
    }
  }
  whole.insert(whole.end(), in_part.begin(), in_part.end());
  return whole;
}

/// For a package whose core loads.
void apply(const Policy& policy, const Parts& used, PackageOutcome& outcome, Remedy& remedy) {
  std::vector<std::size_t> compiled;
  for (const JudgedPart* judged : used) {
    const PartState& state = judged->state;
    const bool pays = state.needed == Verdict::jit ||
                      (state.needed == Verdict::native && state.jit_ptx_bytes > 0);
    if (!pays) continue;
    if (compiled.empty()) remedy = state.jit_remedy;
    compiled.push_back(judged->file);
    outcome.jit_ptx_bytes += state.jit_ptx_bytes;
    outcome.cause = Cause::ptx_loads;
  }
  const bool is_limited = !outcome.unavailable.empty();
  outcome.verdict = is_limited ? PackageVerdict::limited : PackageVerdict::runs;
  if (policy.require_native) outcome.at_fault = compiled;
  if (policy.require_complete) {
    remove_where(outcome.at_fault, [&](std::size_t i) { return includes(outcome.unavailable, i); });
    outcome.at_fault.insert(outcome.at_fault.end(), outcome.unavailable.begin(),
                            outcome.unavailable.end());
  }
  outcome.passed = outcome.at_fault.empty();
  outcome.concern = is_limited ? Concern::specialised : Concern::native;
  if (!compiled.empty()) outcome.concern = Concern::jit;
  if (!outcome.passed) outcome.concern = Concern::rejected;
}

/// A package such as nixl moves memory through CUDA's calls, and has a few kernels in plug-ins that
/// most uses never load. An extension of PyTorch is nothing but its kernels, however few they are.
bool has_only_side_kernels(const Parts& used) {
  constexpr std::size_t kFewSourceFiles = 2;
  return !any(used, [](const JudgedPart* judged) {
    const PackagePart& part = *judged->part;
    return part.is_linked || count_units(*part.binary) > kFewSourceFiles ||
           kernel_library(*part.binary) != nullptr || any(part.binary->needed, is_torch_library);
  });
}

/// The files that were meant for any GPU, in a package that has only data, of which nothing loads.
Parts unfit_data(const std::vector<JudgedPart>& parts) {
  Parts unfit;
  for (const JudgedPart& judged : parts) {
    const PackagePart& part = *judged.part;
    const UnitCounts& units = judged.outcome.assessment.units;
    if (part.kind != PartKind::data || units.native + units.jit > 0) return {};
    const auto is_general = [](const Container& container) { return !is_specialised(container); };
    if (any(part.binary->containers, is_general) && kernel_library(*part.binary) == nullptr &&
        !lies_in_tests(part.file->path_in_package)) {
      unfit.push_back(&judged);
    }
  }
  return unfit;
}

/// The files whose newest code is for one GPU alone, where the package is older than the GPU at
/// hand. xformers takes any GPU from Hopper on for a Hopper, and crashes in such a file.
Parts modules_for_an_older_gpu(const Parts& used, Capability gpu) {
  std::map<const JudgedPart*, Summary> summaries;
  int newest = 0;
  for (const JudgedPart* judged : used) {
    if (kernel_library(*judged->part->binary) != nullptr) continue;
    for (const Target& target : (summaries[judged] = summarize(*judged->part->binary)).cubin) {
      newest = std::max(newest, target.capability.major);
    }
  }
  const auto is_newest = [&](const Target& target) { return target.capability.major == newest; };
  const auto is_newest_alone = [&](const Target& target) {
    return is_newest(target) && target.suffix >= Suffix::architecture;
  };
  const auto loads = [](const JudgedPart* judged) { return end_of(*judged) != Verdict::fails; };
  if (gpu.major <= newest || !any(used, loads)) return {};
  Parts modules = used;
  remove_where(modules, [&](const JudgedPart* judged) {
    return !any(summaries[judged].cubin, is_newest_alone) || any(summaries[judged].ptx, is_newest);
  });
  return modules;
}

void cast_doubt(PackageDoubt doubt, const Parts& files, PackageEnding& ending) {
  ending.doubt = doubt;
  blame(files, ending.outcome, ending.remedy);
}

}  // namespace

PackageEnding judge_package(const std::vector<JudgedPart>& parts, Capability gpu,
                            const Policy& policy, OtherFiles other_files) {
  Selection selection = select_parts(parts);
  require_a_working_driver(parts, selection.required);
  // Whoever requires that all code loads has an answer, whatever the package can do without.
  const bool is_strict = policy.require_complete;
  PackageEnding ending;
  PackageOutcome& outcome = ending.outcome;
  outcome.unavailable = unavailable_in(parts);
  for (const JudgedPart* judged : selection.used) {
    outcome.oldest_driver =
        std::max(outcome.oldest_driver, judged->outcome.assessment.oldest_driver);
  }
  if (const Parts failing = ending_in(Verdict::fails, selection.required); !failing.empty()) {
    blame(failing, outcome, ending.remedy);
    const bool lacks_code = !lies_with_driver(*outcome.cause);
    if (lacks_code) outcome.oldest_driver.reset();
    const bool only_moves_memory = other_files.link_cuda && !other_files.link_kernel_library;
    if (lacks_code && only_moves_memory && has_only_side_kernels(selection.used) && !is_strict) {
      ending.doubt = PackageDoubt::may_need_no_kernels;
    } else {
      outcome.verdict = PackageVerdict::fails;
      outcome.concern = Concern::rejected;
    }
  } else if (const Parts open = ending_in(Verdict::unknown, selection.required); !open.empty()) {
    blame(open, outcome, ending.remedy);
  } else if (const Parts data = unfit_data(parts); !data.empty() && !other_files.hold_a_compiler &&
                                                   !other_files.were_written_over && !is_strict) {
    cast_doubt(PackageDoubt::nothing_loads, data, ending);
  } else {
    apply(policy, selection.used, outcome, ending.remedy);
    const Parts modules = modules_for_an_older_gpu(selection.used, gpu);
    if (outcome.passed && !modules.empty()) {
      outcome.verdict = PackageVerdict::unknown;
      outcome.concern = Concern::undecided;
      outcome.passed = false;
      cast_doubt(PackageDoubt::may_call_older_module, modules, ending);
    }
  }
  return ending;
}

}  // namespace cuprobe
