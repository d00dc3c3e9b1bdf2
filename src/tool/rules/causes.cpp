// The ways in which one diagnostic follows from another.
#include "tool/rules/causes.hpp"

#include <algorithm>

#include <cuprobe/doctor.hpp>

#include "core/base/ranges.hpp"
#include "core/doctor/findings.hpp"
#include "tool/rules/file_verdict.hpp"
#include "tool/rules/relations.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// Two diagnostics, of which `lead` is the graver or the likelier cause.
struct Pair {
  const Diagnostic& lead;
  const Diagnostic& other;
  const Relations& relations;

  bool are_of_one_package() const {
    return lead.package != nullptr &&
           relations.answerable_for(lead.package) == relations.answerable_for(other.package);
  }
  bool are_related() const {
    return are_of_one_package() || relations.depends_on(lead.package, other.package) ||
           relations.depends_on(other.package, lead.package);
  }
  bool lead_covers_the_gpus() const {
    return std::includes(lead.columns.begin(), lead.columns.end(), other.columns.begin(),
                         other.columns.end());
  }
  bool lead_is_a_failure() const { return lead.id == FindingId::package_fails; }
};

bool wants_newer_driver(const Diagnostic& diagnostic) {
  if (const auto* compiler = diagnostic.as<CompilerMismatch>()) {
    return compiler->trouble == CompilerMismatch::Trouble::driver_is_older;
  }
  const auto* trouble = diagnostic.as<PackageTrouble>();
  if (trouble == nullptr || trouble->topic != PackageTopic::failure) return false;
  const auto& cause = trouble->judged->outcomes[diagnostic.columns[0]].cause;
  return cause && is_mended_by_newer_driver(*cause);
}

/// A machine whose CUDA does not start has no GPU to check against.
bool follows_from_the_machine(const Pair& pair) {
  return pair.lead.as<MachineFault>() != nullptr && pair.lead.severity == Severity::error &&
         pair.other.as<NoGpu>() != nullptr;
}

/// Where the driver is too old for one package, one update mends it for all.
bool has_the_same_old_driver(const Pair& pair) {
  return wants_newer_driver(pair.lead) && wants_newer_driver(pair.other) &&
         pair.lead_covers_the_gpus();
}

/// A framework's add-ons, libraries and compilers are built for its CUDA, and change with it.
bool comes_with_the_build(const Pair& pair) {
  const bool is_about_code =
      pair.other.as<PackageTrouble>() != nullptr || pair.other.as<CompilerMismatch>() != nullptr;
  return pair.lead_is_a_failure() && is_about_code && pair.lead_covers_the_gpus() &&
         pair.lead.package != pair.other.package && pair.are_related();
}

/// A package pins its PyTorch, and the add-ons that it brought along were chosen for that one too.
bool is_for_the_same_other_framework(const Pair& pair) {
  const auto* lead = pair.lead.as<BuiltForOtherFramework>();
  const auto* other = pair.other.as<BuiltForOtherFramework>();
  return lead != nullptr && other != nullptr && lead->framework == other->framework &&
         !lead->pin.empty() && (other->pin.empty() || other->pin == lead->pin) &&
         pair.relations.depends_on(pair.lead.package, pair.other.package);
}

/// The next build of a package will need other libraries, and have other code.
bool goes_with_the_wrong_build(const Pair& pair) {
  const bool is_wrong_build = pair.lead.as<BuiltForOtherFramework>() != nullptr ||
                              pair.lead.as<NoBuildForThisCuda>() != nullptr ||
                              (pair.lead_is_a_failure() && !wants_newer_driver(pair.lead));
  const bool is_about_libraries =
      pair.other.as<LibraryMissing>() != nullptr || pair.other.as<LibraryOutOfReach>() != nullptr;
  return is_wrong_build && pair.lead.severity == Severity::error && is_about_libraries &&
         pair.lead.package == pair.other.package;
}

/// Nobody cares how fast a package would be that does not work.
bool is_beside_the_point(const Pair& pair) {
  const auto* trouble = pair.other.as<PackageTrouble>();
  return pair.lead.severity == Severity::error && pair.other.severity != Severity::error &&
         trouble != nullptr && trouble->topic != PackageTopic::failure &&
         pair.lead.package == pair.other.package &&
         (pair.lead.columns.empty() || pair.lead_covers_the_gpus());
}

/// Several of one framework's libraries stumble over the same thing, or the machine's doctor has
/// seen it too.
bool is_the_same_fault_again(const Pair& pair) {
  if (pair.lead.id == FindingId::jit_compiler_missing) return pair.other.id == pair.lead.id;
  return pair.lead.id == pair.other.id && pair.lead.package != pair.other.package &&
         pair.are_of_one_package() && pair.lead.columns == pair.other.columns &&
         pair.relations.is_nvidia_library(pair.other.package);
}

/// A library is the wrong one because a second package wrote over it, and the fix says so.
bool is_why_the_copy_is_wrong(const Pair& pair) {
  const auto* mismatch = pair.lead.as<LibraryMismatch>();
  const auto* claimed = pair.other.as<FileClaimedTwice>();
  return mismatch != nullptr && claimed != nullptr &&
         includes(claimed->files, mismatch->needs[0].need->copies[0]);
}

/// Any of these explains why there is no device code.
bool explains_the_lack_of_code(const Pair& pair) {
  return pair.other.as<NoDeviceCode>() != nullptr &&
         (pair.lead.as<CpuOnlyBuild>() != nullptr ||
          pair.lead.as<ProgramLibraryMissing>() != nullptr);
}

constexpr bool (*kWaysToFollow[])(const Pair&) = {
    follows_from_the_machine,  has_the_same_old_driver,   comes_with_the_build,
    goes_with_the_wrong_build, is_beside_the_point,       is_the_same_fault_again,
    is_why_the_copy_is_wrong,  explains_the_lack_of_code, is_for_the_same_other_framework};

}  // namespace

std::vector<RootCause> root_causes(const Diagnostics& diagnostics, const Situation& situation) {
  std::vector<RootCause> causes;
  for (const Diagnostic& diagnostic : diagnostics) {
    RootCause* root = find_first(causes, [&](const RootCause& earlier) {
      const Pair pair{*earlier.lead, diagnostic, situation.relations};
      // What goes with a follower's build goes with its cause, as cuBLAS does with JAX's plug-in.
      const auto comes_with = [&](const Diagnostic* follower) {
        const Pair inner{*follower, diagnostic, situation.relations};
        return comes_with_the_build(inner) || goes_with_the_wrong_build(inner);
      };
      return !diagnostic.is_optional &&
             (any(kWaysToFollow, [&](auto follows) { return follows(pair); }) ||
              any(earlier.followers, comes_with));
    });
    if (root != nullptr) {
      root->followers.push_back(&diagnostic);
    } else {
      causes.push_back({&diagnostic});
    }
  }
  return causes;
}

}  // namespace cuprobe
