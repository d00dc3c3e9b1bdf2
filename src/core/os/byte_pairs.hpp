// The inner loop of every search, and the only code that is written for a particular processor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cuprobe {

using BytePairs = std::array<std::uint16_t, 4>;

constexpr std::size_t kPairStepBytes = 128;

/// How many of the `steps` steps at `data` lie before the first that has one of `pairs` at an even
/// offset. That is `steps` where none has.
std::size_t steps_without(const BytePairs& pairs, const char* data, std::size_t steps);

}  // namespace cuprobe
