// Finds the environment that is meant where no path is given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/inputs.hpp>

namespace cuprobe {

/// `own` is where cuprobe itself is installed: a prefix, or a folder of packages.
std::optional<Environment> find_environment(const std::optional<std::string>& own);

/// For a running Python, from its prefix or from its folders of packages. Under `uv run --with`,
/// that is the project's environment below the overlay.
Environment environment_of_python(const std::vector<std::string>& folders);

}  // namespace cuprobe
