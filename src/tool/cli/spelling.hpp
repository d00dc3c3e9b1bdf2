// Finds the command or the option that a mistyped word was meant to be.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuprobe::cli {

/// The known word that `typed` begins, or that a slip or two of the fingers turn into it.
std::optional<std::string> likeliest_meant(std::string_view typed,
                                           const std::vector<std::string>& known);

}  // namespace cuprobe::cli
