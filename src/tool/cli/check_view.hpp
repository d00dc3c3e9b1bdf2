#pragma once

#include <string>
#include <vector>

#include "tool/cli/check_table.hpp"
#include "tool/cli/output.hpp"

namespace cuprobe::cli {

// What is shown of a check, whether as text or as Markdown. Every string is printable.

/// A reason or a finding, and how to mend it.
struct Detail {
  Concern concern = Concern::native;
  std::string text;  ///< A whole sentence.
  std::string id{};  ///< Of a finding.
  std::string evidence{};
  std::vector<std::string> fixes{};
  std::optional<std::string> command{};
  std::optional<BuildFlags> flags{};
  std::vector<std::string> kernels{};  ///< Every one that is missing, where that was asked for.
  std::vector<std::string> also{};     ///< What else has the same cause.
};

Detail detail_of(const Explanation& explanation);
/// A note is one line, unless it is wanted whole.
Detail detail_of(const DetailedFinding& finding, bool whole = false);

struct CheckView {
  std::vector<Detail> culprits;  ///< The packages that do not pass, which go before all else.
  std::string place;             ///< What the names of the table's files start with.
  std::vector<Row> table;
  std::vector<Detail> details;
  std::vector<std::string> hints;  ///< How to read the table, and what was left out of it.
  std::vector<Detail> findings;
  std::vector<std::string> regressions;
  std::vector<Row> sizes;
  std::vector<std::string> notes;
  std::vector<std::string> errors;
  Cell conclusion;
  std::string counts;  ///< Follows the conclusion.
};

/// Without `verbose`, it leaves out what would not fit a screen, the least important first.
CheckView view_of(const CheckReport& report, const Policy& policy, bool verbose);

/// The reasons of the listed files, each once for all the files and columns that share it.
std::vector<Detail> file_details(const CheckReport& report, const ListedFiles& files,
                                 const Policy& policy, bool verbose);

bool has_judged_code(const CheckReport& report);

/// "3 packages with device code (120 files without)".
std::string judged_counts(const CheckReport& report);

/// What the driver said, where it was asked.
std::vector<Detail> confirmations(const CheckReport& report);

}  // namespace cuprobe::cli
