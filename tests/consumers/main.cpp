// What every consumer builds: it prints the header line, and must find its own fatbin.
#include <cstdio>

#include <cuprobe/cuprobe.hpp>

#include "embedded_fatbin.h"

int main() {
  std::puts(cuprobe::header_line().c_str());
  const auto self = cuprobe::inspect_self();
  // The library throws inside, and must catch it in a host without exceptions too.
  return self && !self->containers.empty() && !cuprobe::inspect_file("") ? 0 : 1;
}
