// Prints what the loader says of this machine and of each file, to compare two builds of it.
#include <iostream>

#if __has_include("cuprobe.hpp")
#include "cuprobe.hpp"
#else
#include <cuprobe/cuprobe.hpp>
#endif

int main(int argc, char** argv) {
  const cuprobe::Machine machine = cuprobe::probe_isolated();
  std::cout << machine << '\n';
  if (machine.driver.state == cuprobe::DriverState::crashed) return 0;
  for (int i = 1; i < argc; ++i) {
    std::cout << cuprobe::header_line(cuprobe::inspect_file(argv[i], {true}), machine, 0) << '\n'
              << cuprobe::header_line(cuprobe::inspect_file(argv[i]), machine, 0) << '\n';
  }
  for (const auto& each : cuprobe::choose_backend_among({argv + 1, argv + argc}).candidates) {
    std::cout << each.choice.message << '\n';
  }
  for (const cuprobe::Device& device : cuprobe::probe().devices) std::cout << device << '\n';
  std::cout << cuprobe::header_line() << cuprobe::runs_natively() << '\n';
}
