// The command as a function of the wheel's library, for the launcher and `python -m cuprobe`.
#include <string>
#include <vector>

#include <cuprobe/export.h>

#include "tool/cli/command_line.hpp"
extern "C" CUPROBE_C_API int cuprobe_main(int argc, char** argv, char** environment) {
  std::vector<std::string> folders;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    folders.emplace_back(*environment);
  }
  return cuprobe::cli::run(argc, argv, folders);
}
