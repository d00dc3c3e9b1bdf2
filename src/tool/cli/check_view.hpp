// What is shown of `check` and `doctor`: the first line is the answer, and each cause is told once.
// Every string is printable.
#pragma once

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

/// A reason or a finding, and how to mend it.
struct Detail {
  Concern concern = Concern::native;
  std::string text{};  ///< A whole sentence.
  std::string id{};    ///< Of a finding.
  std::string evidence{};
  std::vector<std::string> fixes{};
  std::optional<std::string> command{};
  std::optional<BuildFlags> flags{};
  std::vector<std::string> kernels{};  ///< Every one that is missing, where that was asked for.
  std::vector<std::string> also{};     ///< What else has the same cause.
};

struct CheckView {
  Cell conclusion;  ///< Empty where the answer speaks for itself.
  Detail answer{};
  std::vector<std::string> regressions{};
  std::vector<Row> sizes{};
  std::vector<Detail> details{};
  std::string place{};  ///< What the names of the table's files start with.
  std::vector<Row> table{};
  std::vector<std::string> notes{};
};

enum class Form {
  brief,
  summary,  ///< The same, with a row for each package.
  verbose,
};

CheckView view_of(const CheckReport& report, const Policy& policy, Form form);
CheckView view_of(const DoctorReport& report, Form form);

void say_text(const CheckView& view);
void say_markdown(const CheckView& view, const std::vector<Error>& errors);

/// The reasons of the listed files, each once for all the files and columns that share it.
std::vector<Detail> file_details(const CheckReport& report, const ListedFiles& files,
                                 const Policy& policy, bool verbose);

/// What the driver said, where it was asked.
std::vector<Detail> confirmations(const CheckReport& report);

}  // namespace cuprobe::cli
