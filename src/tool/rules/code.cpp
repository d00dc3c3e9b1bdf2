// Turns the verdicts on packages and files into diagnostics: one for all GPUs that fare alike.
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/ranges.hpp"
#include "core/compat/assess.hpp"
#include "core/compat/remedy.hpp"
#include "core/compat/selection.hpp"
#include "core/doctor/findings.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/file_verdict.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// Every way in which a driver can be too old has the same cure, so they count as one.
std::optional<Cause> kind_of_cause(std::optional<Cause> cause) {
  if (!cause) return cause;
  if (is_mended_by_newer_driver(*cause)) return Cause::toolkit_too_new;
  return outcome_of(*cause) == Verdict::fails && !lies_with_driver(*cause) ? Cause::no_image
                                                                           : *cause;
}

bool fare_alike(PackageTopic topic, const PackageOutcome& a, const PackageOutcome& b) {
  if (topic == PackageTopic::jit) return true;
  if (topic == PackageTopic::limits) return a.unavailable == b.unavailable;
  return a.verdict == b.verdict && kind_of_cause(a.cause) == kind_of_cause(b.cause);
}

/// Empty where all that is unavailable is code for other GPUs.
std::optional<Diagnostic> diagnostic_for(const JudgedPackage& judged, PackageTopic topic,
                                         std::size_t column, const Situation& situation,
                                         const Verdicts& verdicts) {
  const PackageOutcome& outcome = judged.outcomes[column];
  const Policy& policy = situation.question.policy;
  Diagnostic diagnostic{FindingId::package_fails,
                        Severity::error,
                        PackageTrouble{&judged, topic, judged.remedies[column]},
                        judged.package,
                        {column}};
  const bool came_along = situation.relations.answerable_for(judged.package) != judged.package;
  if (topic == PackageTopic::failure && outcome.verdict == PackageVerdict::unknown) {
    diagnostic.id = FindingId::package_unknown;
    diagnostic.severity = Severity::warning;
  } else if (topic == PackageTopic::jit) {
    diagnostic.id = FindingId::package_needs_jit;
    if (policy.require_native) return diagnostic;
    // The makers of a package that has cubins for this GPU chose to leave the rest to the JIT.
    const bool is_by_design = judged.package->installed && has_own_cubins(judged, column, verdicts);
    diagnostic.severity = is_by_design ? Severity::note : Severity::warning;
    if (came_along) diagnostic.make_optional();
  } else if (topic == PackageTopic::limits) {
    diagnostic.id = FindingId::package_limited;
    if (policy.require_complete) return diagnostic;
    if (lost_files(judged, column, verdicts).empty()) return std::nullopt;
    diagnostic.severity = Severity::note;
    if (came_along) diagnostic.make_optional();
  }
  return diagnostic;
}

Diagnostics check_package(const JudgedPackage& judged, const Situation& situation,
                          const Verdicts& verdicts) {
  Diagnostics found;
  for (std::size_t column = 0; column < situation.columns.size(); ++column) {
    for (const PackageTopic topic : topics_of(judged.outcomes[column])) {
      auto own = diagnostic_for(judged, topic, column, situation, verdicts);
      if (!own) continue;
      Diagnostic* same = find_first(found, [&](const Diagnostic& other) {
        return other.id == own->id && other.severity == own->severity &&
               fare_alike(topic, judged.outcomes[other.columns[0]], judged.outcomes[column]);
      });
      if (same == nullptr) {
        found.push_back(std::move(*own));
      } else {
        same->columns.push_back(column);
        merge(judged.remedies[column], same->problem.as<PackageTrouble>()->remedy);
      }
    }
  }
  return found;
}

/// How a file ends on a column, as far as a reader needs it told apart.
struct FileEnding {
  FindingId id;
  Severity severity;
  std::optional<Cause> cause;

  bool operator<(const FileEnding& other) const {
    return std::tie(id, severity, cause) < std::tie(other.id, other.severity, other.cause);
  }
};

std::optional<FileEnding> ending_of(const FileOutcome& outcome) {
  const Assessment& assessment = outcome.assessment;
  const std::optional<Cause> cause = kind_of_cause(outcome.cause);
  switch (concern_of(assessment)) {
    case Concern::no_device_code:
    case Concern::native: return std::nullopt;
    case Concern::specialised: return FileEnding{FindingId::program_limited, Severity::note, {}};
    case Concern::jit: return FileEnding{FindingId::program_needs_jit, Severity::warning, {}};
    case Concern::undecided:
      return FileEnding{FindingId::program_unknown, Severity::warning, cause};
    case Concern::rejected: break;
  }
  // Code that loads is rejected only by a requirement.
  if (assessment.general == Verdict::jit) {
    return FileEnding{FindingId::program_needs_jit, Severity::error, {}};
  }
  if (assessment.general == Verdict::native) {
    return FileEnding{FindingId::program_limited, Severity::error, {}};
  }
  return FileEnding{FindingId::program_fails, Severity::error, cause};
}

Diagnostics check_lone_files(const Verdicts& verdicts) {
  Diagnostics found;
  std::map<std::pair<FileEnding, ColumnList>, std::size_t> places;
  for (std::size_t file = 0; file < verdicts.files.size(); ++file) {
    const CheckedFile& checked = verdicts.files[file];
    if (checked.package) continue;
    std::map<FileEnding, ColumnList> endings;
    for (std::size_t column = 0; column < checked.outcomes.size(); ++column) {
      if (const auto ending = ending_of(checked.outcomes[column])) {
        endings[*ending].push_back(column);
      }
    }
    for (const auto& [ending, columns] : endings) {
      const auto [place, is_new] = places.try_emplace({ending, columns}, found.size());
      if (is_new) found.push_back({ending.id, ending.severity, FileTrouble{}, nullptr, columns});
      found[place->second].problem.as<FileTrouble>()->files.push_back(file);
    }
  }
  return found;
}

}  // namespace

Diagnostics check_code(const Situation& situation, const Verdicts& verdicts) {
  Diagnostics found = check_lone_files(verdicts);
  for (const JudgedPackage& judged : verdicts.packages) {
    add_all(check_package(judged, situation, verdicts), found);
  }
  return found;
}

}  // namespace cuprobe
