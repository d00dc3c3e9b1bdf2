// Judges each package as a whole, and each other file by itself, on every GPU.
#pragma once

#include <algorithm>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/verdict.hpp>

#include "core/compat/remedy.hpp"
#include "tool/facts/packages.hpp"
#include "tool/rules/package_verdict.hpp"
#include "tool/rules/parts.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

struct JudgedPackage {
  const Distribution* package = nullptr;
  std::vector<std::size_t> files;        ///< Places in Survey::code.
  std::vector<PackagePart> parts;        ///< One for each of those.
  std::vector<PackageOutcome> outcomes;  ///< One for each column, without its reason and its fix.
  std::vector<Remedy> remedies;          ///< One for each column.
  std::vector<PackageDoubt> doubts;      ///< One for each column.

  /// For one of `files`.
  const PackagePart& part_of(std::size_t file) const {
    return parts[std::lower_bound(files.begin(), files.end(), file) - files.begin()];
  }
};

struct Verdicts {
  std::vector<CheckedFile> files;       ///< In the order of Survey::code.
  std::vector<JudgedPackage> packages;  ///< The likeliest culprit first.
};

Verdicts judge_code(const Situation& situation);

/// Whether the user asked the installer for this package, or for one that stands for it.
bool is_users_choice(const Distribution& package, const Survey& survey);

/// One thing that can be said of a package on a column.
enum class PackageTopic { failure, jit, limits };
std::vector<PackageTopic> topics_of(const PackageOutcome& outcome);

/// Whether some of a file's code loads.
inline bool loads_in_part(const FileOutcome& outcome) {
  return outcome.assessment.units.native + outcome.assessment.units.jit > 0;
}
/// Whether a package has cubins for the column in files of its own, as against NVIDIA's.
bool has_own_cubins(const JudgedPackage& judged, std::size_t column, const Verdicts& verdicts);
/// The modules and libraries of which nothing loads, and that have no alternative which does.
std::vector<std::size_t> lost_files(const JudgedPackage& judged, std::size_t column,
                                    const Verdicts& verdicts);

/// The greatest concern among some outcomes.
Concern worst_of(const std::vector<PackageOutcome>& outcomes);
Concern worst_of(const std::vector<FileOutcome>& outcomes);

}  // namespace cuprobe
