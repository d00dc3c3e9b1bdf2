// The command's entry point.
#include <string>
#include <vector>

#include "tool/cli/command_line.hpp"
#include "tool/console/console.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> arguments = cuprobe::start_console(argc, argv);
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  return cuprobe::cli::run(static_cast<int>(arguments.size()), pointers.data(), {});
}
