// The whole command as a function, which the wheel's library offers too.
#pragma once

#include <string>
#include <vector>

namespace cuprobe::cli {

/// Takes the arguments of `main`, and returns the exit code. Where `environment` is not empty, its
/// folders are what `check` and `doctor` take in place of the environment that they would look for.
int run(int argc, char** argv, const std::vector<std::string>& environment);

}  // namespace cuprobe::cli
