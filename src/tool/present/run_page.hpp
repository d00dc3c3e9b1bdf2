// The page of `run`, in the layout of the others.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/run.hpp>

#include "tool/present/page.hpp"

namespace cuprobe {

/// One line for a sound run, and at most a screen otherwise. `causes` are those among the report's
/// findings, and `working_folder` ends in a slash.
Page run_page(const RunReport& report, std::vector<Message> causes,
              const std::string& working_folder);

const char* reason_of(BlindSpotKind kind);

}  // namespace cuprobe
