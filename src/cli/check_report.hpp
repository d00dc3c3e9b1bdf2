#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fleet.hpp"
#include "haul.hpp"

namespace cuprobe::cli {

/// One file on one column.
struct Outcome {
  Assessment assessment;
  std::optional<CudaVersion> driver;  ///< The column's, or the one that was assumed for it.
  std::optional<Confirmation> confirmation;
};

struct CheckedFile {
  std::string path;
  std::vector<Outcome> outcomes;  ///< One for each column.
};

struct CheckReport {
  std::vector<Column> columns;
  std::vector<CheckedFile> files;
  std::size_t without_code = 0;
  std::vector<std::string> notes;
  Exit exit = Exit::done;
};

/// The greatest concern among a file's outcomes.
Concern worst_of(const CheckedFile& file);

/// A table of verdicts, then the reasons that matter.
void say_check(const CheckReport& report, bool verbose);

}  // namespace cuprobe::cli
