// Writes to the terminal.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <cuprobe/inputs.hpp>
#include <cuprobe/result.hpp>

#include "tool/present/page.hpp"

namespace cuprobe::cli {

/// To stdout, as it is.
void say(const std::string& text);
/// In colour on a terminal, unless `NO_COLOR` is set.
void say(const Page& page);

/// One line on stderr.
void complain(const std::string& message);
void complain(const std::vector<Error>& errors);

/// A line on stderr that shows once work takes long, where that is a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// The same inputs, with their progress shown on this line.
  Inputs watching(Inputs inputs);

 private:
  void draw(const Progress& progress);

  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace cuprobe::cli
