// Reads whether a process runs, is stopped or has ended, on Linux.
#pragma once

#include <string>

namespace cuprobe {

/// Returns the state's letter in a /proc/PID/stat, such as 'T' for stopped, or NUL where there is
/// no such file. It does not allocate, so a SideProcess may call it.
char state_in(const std::string& stat_path);

}  // namespace cuprobe
