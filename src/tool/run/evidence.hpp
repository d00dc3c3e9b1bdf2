// The facts behind a run that went wrong, and the diagnostics that its events amount to.
#pragma once

#include <deque>

#include "tool/facts/survey.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {

struct RunEvidence {
  Survey survey;           ///< The files that failed, with their packages.
  std::deque<Need> needs;  ///< What they asked for.
  /// Worst first, and then latest first. They point into the two above.
  Diagnostics diagnostics;
};

/// The libraries that a run could not open, a driver that did not start or is too old, a GPU that a
/// mask hides, and a framework without CUDA. This probes the driver again where that helps.
RunEvidence evidence_in(const Recording& recording, int exit_status);

}  // namespace cuprobe
