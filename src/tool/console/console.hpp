// Sets up the command's arguments and terminal. This folder is compiled into the command and is no
// part of the library, so it uses nothing of the library's insides.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace cuprobe {

/// Returns the arguments of `main` in UTF-8, with the program's name first. It also has the
/// standard streams pass UTF-8 and line ends as they are, so call it before anything is printed.
std::vector<std::string> start_console(int argc, char** argv);

/// Tells whether `stream` goes to a terminal that understands ANSI escape sequences.
bool is_ansi_terminal(std::FILE* stream);

}  // namespace cuprobe
