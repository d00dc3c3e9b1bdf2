/// GPUs and drivers by the names that people give them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/export.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// What cuprobe knows of one compute capability.
struct Architecture {
  Capability compute_capability;
  std::optional<std::string> name;    ///< "Hopper".
  std::optional<int> cores_per_sm;    ///< FP32 cores.
  CudaVersion first_driver;           ///< The oldest driver that knows it.
  std::vector<std::string> products;  ///< Names that parse_gpu() accepts.
};

/// A GPU that somebody named.
struct NamedGpu {
  std::string label;  ///< The product ("H100"), or "sm_90" where a number was given.
  Capability capability;
};

/// Reads "sm_90", "9.0", "h100", or a name as nvidia-smi, Slurm or Kubernetes has it, in any case
/// and spacing. The error for an unknown or ambiguous name lists the candidates.
CUPROBE_API Result<NamedGpu> parse_gpu(std::string_view text);

/// Reads a list of GPUs: "T4, A100", "7.5 8.6+PTX", "80-real;90-virtual". A name that is repeated
/// counts once. Fails where the list is empty, or any word of it is not understood.
CUPROBE_API Result<std::vector<NamedGpu>> parse_gpus(std::string_view list);

/// Reads a CUDA version ("12.4", "cu124"), a driver release ("550", "550.54.15-0ubuntu1") or a
/// Jetson release ("R36.4", "JetPack 6.2").
CUPROBE_API Result<CudaVersion> parse_driver(std::string_view text);

/// Reads a list of drivers: "550, 570", "12.4 12.8". Fails as parse_gpus() does.
CUPROBE_API Result<std::vector<CudaVersion>> parse_drivers(std::string_view list);

}  // namespace cuprobe
