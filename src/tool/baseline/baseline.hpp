// A saved `check` document of any release, and the comparison with it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/baseline.hpp>
#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

struct SavedColumn {
  std::string gpu;
  std::string driver;  ///< Empty where it was assumed.
  std::string label;

  friend bool operator==(const SavedColumn& a, const SavedColumn& b) {
    return a.gpu == b.gpu && a.driver == b.driver && a.label == b.label;
  }
};

struct SavedOutcome {
  Verdict general = Verdict::unknown;
  bool passed = false;
  UnitCounts units;
};

/// A release may have several packages of one name, such as one for each CUDA version.
struct SavedPackages {
  std::size_t loading = 0;
  std::size_t not_loading = 0;
};

struct SavedFile {
  std::string package;                           ///< Empty where it had none.
  std::map<std::size_t, SavedOutcome> outcomes;  ///< By the index of the column.
};

struct SavedCheck {
  std::vector<SavedColumn> columns;
  std::map<std::string, SavedFile> files;                                 ///< By path.
  std::map<std::pair<std::string, std::size_t>, SavedPackages> packages;  ///< By name and column.
  /// Finding::package is unset where the release that saved it did not say, and empty for none.
  std::vector<Finding> findings;
  FindingSubjects finding_subjects;
  /// Releases before 1.2 gave lower severities to faults that now keep a check from passing.
  bool has_milder_severities = false;
  std::optional<std::map<std::string, std::uint64_t>> stored_bytes;  ///< By target.
};

/// Fails, and names the cause, for anything but a whole `check` document of a run that judged its
/// inputs.
SavedCheck read_saved_check(const std::string& path);

/// For each path of `now`, the one in `before` that names the same file in an earlier release or
/// another folder: "a-1.0.whl!a.libs/libk-1a2b3c4d.so.1.0" for
/// "a-1.1.whl!a.libs/libk-9f8e7d6c.so.1.1".
std::vector<std::optional<std::size_t>> match_files(const std::vector<std::string>& before,
                                                    const std::vector<std::string>& now);

/// What has got worse since `baseline`. Fails where that was made for other GPUs or drivers.
Comparison compare(const SavedCheck& baseline, const CheckReport& report);

}  // namespace cuprobe
