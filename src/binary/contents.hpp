// What the payload of one image says.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>

#include "support/strings.hpp"

namespace cuprobe {

struct Contents {
  bool has_code = false;
  bool relocatable = false;
  std::optional<CudaVersion> toolkit;
  std::optional<int> toolkit_major;
  std::vector<Kernel> kernels;
  std::optional<Target> ptx_target{};  ///< What its `.target` says.
};

/// The empty tag objects that merely including Thrust, CUB or libcu++ puts into device memory.
/// They would make a unit of every host-only `.cu` file that does. Every tile cubin has a variable
/// of nvcc's too.
inline bool is_placeholder(std::string_view variable) {
  if (variable == "___NV_TILE_LAUNCH_META_DATA___") return true;
  return contains(variable, "_INTERNAL_") &&
         (contains(variable, "4cuda") || contains(variable, "6thrust") ||
          contains(variable, "3cub") || contains(variable, "4cute"));
}

/// What `nvcc --enable-tile` compiles for a translation unit that has no tile kernel.
constexpr std::string_view kDummyKernel = "__$dummy_kernel";

/// Also, old toolkits give every translation unit weak stand-ins for cudaMalloc and its like.
inline bool is_stand_in(std::string_view function, bool weak) {
  return function == kDummyKernel || (weak && starts_with(function, "cuda"));
}

}  // namespace cuprobe
