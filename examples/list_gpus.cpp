// Lists the GPUs with the smallest form of the two files, which reads no device code.
//   c++ -std=c++17 -O2 -DCUPROBE_PROBE_ONLY list_gpus.cpp cuprobe.cpp
#include <iostream>

#if __has_include("cuprobe.hpp")
#include "cuprobe.hpp"
#else  // An installed library serves too.
#include <cuprobe/cuprobe.hpp>
#endif

int main() {
  const cuprobe::Machine machine = cuprobe::probe();
  if (machine.devices.empty()) std::cout << machine.driver << '\n';
  for (const cuprobe::Device& device : machine.devices) {
    std::cout << device << (device.integrated ? ", integrated" : "") << '\n';
  }
}
