#pragma once

#include <string>

#include <cuprobe/machine.hpp>

namespace cuprobe {

/// A `devices` document without line breaks, as a child process sends it.
std::string to_one_line(const Machine& machine);

}  // namespace cuprobe
