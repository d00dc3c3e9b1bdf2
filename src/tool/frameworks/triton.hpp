// What we know of Triton, which has no other way to make code than through a ptxas.
#pragma once

#include <optional>
#include <string_view>

#include <cuprobe/version.hpp>

#include "tool/base/version.hpp"

namespace cuprobe {

inline constexpr std::string_view kTritonNames = "triton pytorch-triton triton-windows";
inline constexpr std::string_view kTritonPtxasPaths[] = {"triton/backends/nvidia/bin/ptxas",
                                                         "triton/third_party/cuda/bin/ptxas",
                                                         "triton/backends/nvidia/bin/ptxas.exe"};
/// Some releases carry a second ptxas for newer GPUs, whose name ends so.
inline constexpr std::string_view kSecondPtxasEnding = "-blackwell";

/// The wheel with the last ptxas of CUDA 12, which mends some releases, and its place there.
inline constexpr std::string_view kPtxasWheel = "nvidia-cuda-nvcc-cu12";
inline constexpr std::string_view kPtxasInWheel = "nvidia/cuda_nvcc/bin/ptxas";
inline constexpr CudaVersion kLastPtxasOfCuda12{12, 9};

/// How one series of releases treats a ptxas.
struct TritonSeries {
  int first_major_of_second_ptxas;
  std::string_view second_ptxas_variable;
  std::optional<CudaVersion> last_ptxas;  ///< Triton must know the PTX version of its ptxas.
  bool gains_from_newer_ptxas;  ///< Otherwise it cannot compile for a newer GPU with any of them.
};

inline constexpr std::string_view kPtxasVariable = "TRITON_PTXAS_PATH";

/// An unknown version is taken for a recent one.
TritonSeries triton_series(const Version& version);

}  // namespace cuprobe
