/// The limits of a kernel launch, in any number of dimensions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <cuprobe/device.hpp>

namespace cuprobe {

/// The limits of an N-dimensional launch. CUDA has three dimensions, so a launch with more is
/// flattened onto x: each extent then has x's limit, and so has their product.
template <std::size_t N>
struct LaunchLimits {
  std::array<std::uint64_t, N> max_block_size{};
  std::array<std::uint64_t, N> max_grid_size{};
  std::uint64_t max_threads_per_block = 0;  ///< Limits the product of a block's extents.
  std::uint64_t max_blocks = 0;             ///< Limits the product of a grid's extents.
};

/// The number of blocks in a grid; empty where it does not fit 64 bits.
template <std::size_t N>
std::optional<std::uint64_t> total_blocks(const std::array<std::uint64_t, N>& grid) {
  std::uint64_t total = 1;
  bool overflowed = false;
  for (const std::uint64_t extent : grid) {
    if (extent == 0) return 0;
    overflowed = overflowed || total > UINT64_MAX / extent;
    total *= extent;
  }
  if (overflowed) return std::nullopt;
  return total;
}

/// Empty where the driver did not report the device's limits.
template <std::size_t N>
std::optional<LaunchLimits<N>> launch_limits(const Device& device) {
  static_assert(N > 0, "a launch has at least one dimension");
  if (!device.max_block_size || !device.max_grid_size || !device.max_threads_per_block) {
    return std::nullopt;
  }
  constexpr bool flattened = N > 3;
  LaunchLimits<N> limits;
  for (std::size_t i = 0; i < N; ++i) {
    const std::size_t axis = flattened ? 0 : i;
    limits.max_block_size[i] = static_cast<std::uint64_t>((*device.max_block_size)[axis]);
    limits.max_grid_size[i] = static_cast<std::uint64_t>((*device.max_grid_size)[axis]);
  }
  limits.max_threads_per_block = static_cast<std::uint64_t>(*device.max_threads_per_block);
  limits.max_blocks =
      flattened ? limits.max_grid_size[0] : total_blocks(limits.max_grid_size).value_or(UINT64_MAX);
  return limits;
}

}  // namespace cuprobe
