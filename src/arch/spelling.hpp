#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <cuprobe/target.hpp>

namespace cuprobe {

/// 9.0 for the 90 of "sm_90".
constexpr Capability capability_from_number(int number) { return {number / 10, number % 10}; }
/// "90a" for sm_90a.
std::string target_number(const Target& target);
/// Removes a leading "90a" from `text`.
std::optional<Target> consume_target(std::string_view& text, ImageKind kind);

}  // namespace cuprobe
