// What the readers of cubins and of PTX find in an image's payload.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

#include "core/base/text.hpp"

namespace cuprobe {

/// What the payload of one image says.
struct Contents {
  bool has_code = false;
  bool relocatable = false;
  std::optional<CudaVersion> toolkit;
  std::optional<int> toolkit_major;
  std::vector<Kernel> kernels;
  std::optional<Target> ptx_target{};  ///< What its `.target` says.
};

/// What `nvcc --enable-tile` compiles for a translation unit that has no tile kernel.
constexpr std::string_view kDummyKernel = "__$dummy_kernel";

/// Whether a variable is not the user's. Merely including Thrust, CUB or libcu++ puts empty tag
/// objects into device memory, which would make a unit of a `.cu` file that has only host code.
/// nvcc also adds a variable to every tile cubin.
inline bool is_placeholder(std::string_view variable) {
  if (variable == "___NV_TILE_LAUNCH_META_DATA___") return true;
  return contains(variable, "_INTERNAL_") &&
         (contains(variable, "4cuda") || contains(variable, "6thrust") ||
          contains(variable, "3cub") || contains(variable, "4cute"));
}

/// Whether a function is not the user's. Old toolkits give every translation unit weak stand-ins
/// for cudaMalloc and its like.
inline bool is_stand_in(std::string_view function, bool weak) {
  return function == kDummyKernel || (weak && starts_with(function, "cuda"));
}

/// An image that has no entry header to name its target.
struct BareImage {
  Target target;
  Contents contents;
  std::optional<PtxVersion> ptx_version{};
};

}  // namespace cuprobe
