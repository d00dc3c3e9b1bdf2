// The command as a function of the wheel's library, for the launcher and `python -m cuprobe`.
#include <string>
#include <vector>

#include <cuprobe/export.h>

#include "tool/cli/command_line.hpp"
#include "tool/console/console.hpp"

extern "C" CUPROBE_C_API int cuprobe_main(int argc, char** argv, char** environment) {
  cuprobe::start_console(argc, argv);  // The arguments are in UTF-8 already.
  std::vector<std::string> folders;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    folders.emplace_back(*environment);
  }
  return cuprobe::cli::run(argc, argv, folders);
}
