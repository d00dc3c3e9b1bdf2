// The program that holds the driver for an isolated probe on Linux.
#pragma once

#include <string_view>

namespace cuprobe {

/// The child's side of child.hpp. It expects a socket as its standard input, and every
/// signal blocked.
[[noreturn]] void run_helper();

/// An executable that calls run_helper(). The build links it from helper_main.cpp and embeds it.
std::string_view helper_program();

}  // namespace cuprobe
