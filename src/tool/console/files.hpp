// Opens the file that the command writes a report to.
#pragma once

#include <cstdio>
#include <string>

namespace cuprobe {

/// Creates or empties a file that no child process inherits. One that a standard stream goes to is
/// not emptied. Null, with `errno` set, where it fails.
std::FILE* open_report_file(const std::string& path);

}  // namespace cuprobe
