// Advice as one line that can be typed into the user's shell.
#pragma once

#include <optional>
#include <string>

#include "tool/advice/actions.hpp"
#include "tool/facts/survey.hpp"

namespace cuprobe {

/// Empty where no command would last or be safe: under another tool's lock file, in a Python that
/// the system manages, within an image, or where a name cannot be quoted.
std::optional<std::string> command_for(const Advice& advice, const Survey& survey);

}  // namespace cuprobe
