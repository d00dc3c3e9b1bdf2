// What we know of PyTorch: its libraries, its companions, and the indexes of its builds.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/version.hpp>

#include "core/nvidia/libraries.hpp"
#include "tool/base/version.hpp"

namespace cuprobe {

/// The name of its wheel, and of its conda package.
inline constexpr std::string_view kTorchWheel = "torch";
inline constexpr std::string_view kTorchCondaPackage = "pytorch";
inline constexpr std::string_view kTorchNames = "torch pytorch";
/// conda keeps its libraries in a package of their own.
inline constexpr std::string_view kTorchPackages = "torch pytorch libtorch";
/// These are published with it, on the same indexes and for the same CUDA.
inline constexpr std::string_view kTorchCompanions = "torchvision torchaudio";

/// The library that every build has, and the one that only a build for CUDA has.
inline constexpr std::string_view kTorchCpuLibrary = "libtorch_cpu.so";
inline constexpr std::string_view kTorchCudaLibrary = "libtorch_cuda.so";

bool is_torch_library(std::string_view name);
/// Whether it is in one of PyTorch's namespaces, or in its stable C interface.
bool is_torch_symbol(std::string_view symbol);
/// Whether a name or a path within a package marks it as something for PyTorch.
bool is_named_for_torch(std::string_view text);

/// Whether `import torch` loads this library from NVIDIA's wheels, so that others find it too. It
/// loads only the wheels of its own major version of CUDA.
bool is_loaded_by_torch(const NvidiaLibrary& library);

/// How much of PyTorch's CUDA version an add-on compares with its own when it is imported.
enum class CudaDemand { none, same_major, same_minor };
CudaDemand cuda_demand_of(std::string_view normal_name, const Version& version);

/// Whether a package with a library for each CUDA version takes another of the same major version
/// where it lacks PyTorch's own. Empty where we do not know.
std::optional<bool> falls_back_within_major(std::string_view normal_name, const Version& version);

/// The release of a companion that goes with a PyTorch, as a specifier. Empty where the companion's
/// own requirement on torch leads an installer to it.
std::string companion_specifier(std::string_view normal_name, const Version& torch);

/// The releases on one of PyTorch's indexes that have code for the same GPUs, on x86-64.
struct TorchIndex {
  CudaVersion cuda;
  Version first;
  Version last;
  bool is_closed;  ///< No release will follow `last` here.
  bool is_part;    ///< The index also has releases that lack some of these GPUs.
  Capability oldest_gpu;
  int newest_gpu_major;
  CudaVersion oldest_driver;

  /// "https://download.pytorch.org/whl/cu126".
  std::string url() const;
};

/// In the order in which they are preferred, for a driver that takes them all.
std::vector<TorchIndex> torch_indexes();
/// The index that a build came from, by the "cu126" of its version. Empty for any other label.
std::string torch_index_for_label(std::string_view local_label);

/// The builds for Windows may lack the GPUs before this one.
inline constexpr Capability kOldestGpuOfTorchForWindows{6, 1};

/// The oldest Python that a release runs on.
Version oldest_python_for_torch(const Version& torch);

}  // namespace cuprobe
