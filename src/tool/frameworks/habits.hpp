// How the other named packages get to CUDA's libraries, to their plug-ins and to their compilers.
#pragma once

#include <string_view>

#include "tool/base/version.hpp"

namespace cuprobe {

/// A package that opens CUDA's libraries by name, so that none of its files lists them.
struct NameOpener {
  /// What says which CUDA it is for.
  enum class CudaSource {
    stated,    ///< A file in which it states its build, or else the requirements of its extra.
    its_name,  ///< As in cupy-cuda13x.
    its_code,  ///< The toolkit that built it.
    always_11,
  };

  std::string_view names;
  std::string_view anchor;  ///< A glob for the names of its files that do the opening.
  CudaSource cuda_source;
  std::string_view stems;    ///< Of the libraries without which it does not use the GPU.
  int cudnn_major;           ///< Where it does not state one.
  bool others_are_optional;  ///< Any other library serves a module that is imported on demand.
};

/// Null for any other package.
const NameOpener* find_name_opener(std::string_view normal_name, const Version& version);

/// The files in which packages state the CUDA that they were built for.
inline constexpr std::string_view kBuildInfoFiles[] = {"torch/version.py", "torchaudio/version.py",
                                                       "torchvision/version.py",
                                                       "tensorflow/python/platform/build_info.py"};

/// The extras that list the libraries which a package opens by name.
inline constexpr std::string_view kLibraryExtras = "and-cuda with-cuda ctk";

/// Whether a package loads NVIDIA's wheels by their paths, for itself and for what stands on it.
/// PyTorch loads only some of them: see is_loaded_by_torch().
bool loads_wheels_by_path(std::string_view normal_name, const Version& version);

/// Whether a path within a package is that of a plug-in, which its host tries and can do without.
bool is_optional_plugin(std::string_view path);

/// The package whose very version a plug-in must have, or else it is not used. Empty for others.
std::string_view host_of_plugin(std::string_view normal_name);

/// NVIDIA's bindings for Python, which load its wheels by their paths.
inline constexpr std::string_view kCudaBindings =
    "cuda-pathfinder cuda-bindings cuda-python cuda-core";

/// Servers such as vLLM install these for every GPU, and use them only on request.
inline constexpr std::string_view kBackEndsOnRequest =
    "nccl-extensions nixl* mooncake-transfer-engine* pynvvideocodec torch-c-dlpack-ext";

/// These install NVVM only because it shares a wheel with ptxas, and those do use it.
inline constexpr std::string_view kIdleInstallersOfNvvm = "jaxlib tensorflow*";
inline constexpr std::string_view kUsersOfNvvm = "numba*";

/// These compile extensions with the nvcc that they find.
inline constexpr std::string_view kExtensionBuilders =
    "torch pytorch libtorch paddlepaddle-gpu cupy-cuda* jax-cuda*";

/// Whether a library is a framework's own, so that a failure to load it concerns the GPU.
bool is_framework_library(std::string_view name);

/// Whether a file only passes a name on to dlopen for somebody else, as Python's ctypes does.
bool opens_for_others(std::string_view name);

/// ggml keeps CUDA in plug-ins beside its library, and asks libcuda for the GPUs even without them.
inline constexpr std::string_view kGgmlLibrary = "ggml";
inline constexpr std::string_view kGgmlSymbol = "ggml_backend";

}  // namespace cuprobe
