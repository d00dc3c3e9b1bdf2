// Sets up the command's arguments and terminal, on Linux and macOS.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "tool/console/console.hpp"

namespace cuprobe {

std::vector<std::string> start_console(int argc, char** argv) { return {argv, argv + argc}; }

bool is_ansi_terminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  const bool is_dumb = kind != nullptr && std::string_view(kind) == "dumb";
  return ::isatty(::fileno(stream)) != 0 && !is_dumb;
}

}  // namespace cuprobe
