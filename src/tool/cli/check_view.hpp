// What is shown of `check` and `doctor`: the first line is the answer, and each cause is told once.
// Every string is printable.
#pragma once

#include "tool/cli/check_table.hpp"

namespace cuprobe::cli {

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
