// Prints the milliseconds that a small program's first look at itself takes.
#include <chrono>
#include <iostream>

#include <cuprobe/inspect.hpp>

#include "embedded_fatbin.h"

int main() {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  const auto self = cuprobe::inspect_self();
  std::cout << std::chrono::duration<double, std::milli>(Clock::now() - start).count() << '\n';
  return self && !self->containers.empty() ? 0 : 1;
}
