// What a baseline needs of a saved `check` document, of any release.
#pragma once

#include <cuprobe/check.hpp>

#include "core/seam.hpp"

namespace cuprobe {

struct SavedColumn {
  std::string gpu;
  std::string driver;  ///< Empty where it was assumed.

  friend bool operator==(const SavedColumn& a, const SavedColumn& b) {
    return a.gpu == b.gpu && a.driver == b.driver;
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

struct SavedCheck {
  std::vector<SavedColumn> columns;
  /// By path, and then by the index of the column.
  std::map<std::string, std::map<std::size_t, SavedOutcome>> files;
  std::map<std::pair<std::string, std::size_t>, SavedPackages> packages;  ///< By name and column.
  std::vector<Finding> findings;
  FindingSubjects finding_subjects;
  std::optional<std::map<std::string, std::uint64_t>> stored_bytes;  ///< By target.
};

/// Fails, and names the cause, for anything but a whole `check` document.
SavedCheck read_saved_check(const std::string& path);

}  // namespace cuprobe
