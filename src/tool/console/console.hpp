// What the command needs of the system. It is compiled into the command and is no part of the
// library, so it uses nothing of the library's insides.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace cuprobe {

/// The arguments of `main` in UTF-8, with the program's name first. Also has the standard streams
/// pass UTF-8 and line ends as they are, so call it before anything is printed.
std::vector<std::string> start_console(int argc, char** argv);

/// Whether `stream` goes to a terminal that understands ANSI escape sequences.
bool is_ansi_terminal(std::FILE* stream);

/// Creates or empties a file that no child process inherits. One that a standard stream goes to is
/// not emptied. Null, with `errno` set, where it fails.
std::FILE* open_report_file(const std::string& path);

/// From now on, a write to a pipe that nobody reads fails, and does not end the process.
void survive_closed_pipes();

/// The signals that programs use for their own ends no longer end this process, as when one is
/// still sent to a command that has finished. A child gets them as before.
void survive_late_signals();

}  // namespace cuprobe
