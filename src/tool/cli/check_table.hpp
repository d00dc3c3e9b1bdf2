// The table of verdicts: a row for each package, and for each file that belongs to none.
#pragma once

#include <string>
#include <vector>

#include "tool/cli/output.hpp"

namespace cuprobe::cli {

/// The files that get rows and reasons of their own, and how they are named.
class ListedFiles {
 public:
  /// With `verbose`, the files of packages too.
  ListedFiles(const CheckReport& report, bool verbose);

  const std::vector<const CheckedFile*>& all() const { return files_; }
  /// The folder or archive that holds every one, with its last '/' or '!'.
  const std::string& place() const { return place_; }
  std::string name_of(const CheckedFile& file) const;

 private:
  std::vector<const CheckedFile*> files_;
  std::string place_;
};

/// Empty where there is nothing to show.
std::vector<Row> verdict_table(const CheckReport& report, const ListedFiles& files, bool verbose);

/// A row for each set of GPUs and drivers that fare alike. Empty where all do.
std::vector<Row> fleet_table(const CheckReport& report, const ListedFiles& files);

/// NVIDIA's libraries are installed with a framework, and nobody but NVIDIA can rebuild them.
inline bool came_along(const CheckedPackage& package, const CheckReport& report) {
  return package.is_nvidias &&
         std::any_of(report.packages.begin(), report.packages.end(),
                     [](const CheckedPackage& each) { return !each.is_nvidias; });
}

/// Whether a finding says that it will not work, whatever its code does.
bool has_error(const CheckedPackage& package, const CheckReport& report);

/// With the driver, where the label alone would not tell two columns apart.
std::string column_name(const CheckReport& report, std::size_t column);

}  // namespace cuprobe::cli
