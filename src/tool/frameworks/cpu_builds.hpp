// The packages that people install for their GPU support, and that also come without it.
#pragma once

#include <string_view>
#include <vector>

#include <cuprobe/version.hpp>

#include "tool/base/version.hpp"

namespace cuprobe {

/// How one gets a package's build for CUDA.
enum class GpuRoute {
  torch_index,  ///< From one of PyTorch's indexes.
  add_plugin,   ///< By installing `gpu_package` beside it.
  replace,      ///< By installing `gpu_package` in its place.
  own_index,    ///< The same, from its makers' index.
  from_source,  ///< By building it with `build_setting`.
};

struct CpuBuild {
  std::string_view names;     ///< Of the distribution that is always installed.
  std::string_view plugins;   ///< Globs for those that add CUDA to it.
  std::string_view gpu_file;  ///< Part of the name of a file that only a build for a GPU has.
  bool is_framework;          ///< Otherwise many want it for the CPU.
  bool needs_wsl;             ///< It has no current build for CUDA on Windows.
  GpuRoute route;
  std::string_view gpu_package;  ///< With % for CUDA's major version.
  std::string_view build_setting;
  std::string_view conda_package;  ///< The one whose build string tells CPU from CUDA.
};

/// Null for any other package.
const CpuBuild* find_cpu_build(std::string_view normal_name);

/// A wheel for CUDA, and the GPUs that it is known to serve.
struct GpuWheel {
  std::string_view package;  ///< As CpuBuild::gpu_package.
  int cuda_major;
  Capability oldest_gpu;
  Capability newest_gpu;
  Version first_release;  ///< From which its extra brings all the libraries that it needs.
};

/// The preferred one first.
std::vector<GpuWheel> gpu_wheels_of(const CpuBuild& build);

}  // namespace cuprobe
