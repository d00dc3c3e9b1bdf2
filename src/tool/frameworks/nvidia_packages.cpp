// The tables of NVIDIA's wheels and conda packages.
#include "tool/frameworks/nvidia_packages.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/glob.hpp"

namespace cuprobe {
namespace {

struct PackageRow {
  std::string_view product;
  std::string_view wheel;  ///< Without the "-cu12" that it has before CUDA 13, or as an add-on.
  std::string_view conda_package;
  int first_cuda;  ///< For which there is a wheel.
  /// The number in its soname for CUDA 10, 11, 12 and 13. Zeros where that is not fixed.
  std::array<int, 4> sonames;
};

// clang-format off
constexpr PackageRow kPackages[] = {
    {"the CUDA runtime", "nvidia-cuda-runtime", "cuda-cudart",  11, {10, 11, 12, 13}},
    {"NVRTC",            "nvidia-cuda-nvrtc",   "cuda-nvrtc",   11, {10, 11, 12, 13}},
    {"NVRTC's headers",  "nvidia-cuda-nvrtc",   "cuda-nvrtc",   11, {}},
    {"nvJitLink",        "nvidia-nvjitlink",    "libnvjitlink", 12, {0, 0, 12, 13}},
    {"NVVM",             "nvidia-cuda-nvcc",    "cuda-nvvm",    11, {}},
    {"NVTX",             "nvidia-nvtx",         "cuda-nvtx",    11, {}},
    {"cuBLAS",           "nvidia-cublas",       "libcublas",    11, {10, 11, 12, 13}},
    {"NVBLAS",           "nvidia-cublas",       "libcublas",    11, {}},
    {"cuFFT",            "nvidia-cufft",        "libcufft",     11, {10, 10, 11, 12}},
    {"cuRAND",           "nvidia-curand",       "libcurand",    11, {10, 10, 10, 10}},
    {"cuSOLVER",         "nvidia-cusolver",     "libcusolver",  11, {10, 11, 11, 12}},
    {"cuSPARSE",         "nvidia-cusparse",     "libcusparse",  11, {10, 11, 12, 12}},
    {"cuSPARSELt",       "nvidia-cusparselt",   "cusparselt",   12, {}},
    {"nvJPEG",           "nvidia-nvjpeg",       "libnvjpeg",    11, {}},
    {"cuFile",           "nvidia-cufile",       "libcufile",    12, {}},
    {"CUPTI",            "nvidia-cuda-cupti",   "cuda-cupti",   11, {}},
    {"NPP",              "nvidia-npp",          "libnpp",       11, {}},
    {"NCCL",             "nvidia-nccl",         "nccl",         11, {}},
    {"cuDNN",            "nvidia-cudnn",        "cudnn",        11, {}},
    {"NVSHMEM",          "nvidia-nvshmem",      "libnvshmem3",  11, {}},
    {"cuTENSOR",         "cutensor",            "cutensor",     11, {}},
    {"cuDSS",            "nvidia-cudss",        "libcudss",     12, {}},
};
// clang-format on

constexpr int kFirstCudaInTable = 10;
/// From this one on, the toolkit's wheels have no suffix and share one folder.
constexpr int kFirstCudaWithOneFolder = 13;
/// Before this one, conda has the toolkit as a single package.
constexpr int kFirstCudaSplitForConda = 12;

/// The toolkit's wheels that hold no library of the table.
constexpr std::string_view kOtherToolkitWheels =
    "cuda-toolkit nvidia-nvvm nvidia-cuda-* nvidia-nvfatbin* nvidia-nvptxcompiler*";

/// These keep one folder for every CUDA. Some releases of cuSPARSELt for CUDA 13 still do.
constexpr std::string_view kWheelsWithOwnFolder =
    "nvidia-cudnn nvidia-nccl nvidia-nvshmem nvidia-cusparselt cutensor";

struct LastRelease {
  std::string_view product;
  std::optional<Capability> for_gpus_before;  ///< Empty where it holds for every GPU.
  std::string_view first_unfit;
};
constexpr LastRelease kLastReleases[] = {
    {"cuDNN", Capability{7, 5}, "9.11"},
    {"NVTX", std::nullopt, "12.9"},  // Later wheels lack libnvToolsExt.
};

constexpr CudaTwin kCudaTwins[] = {
    {"jax-cuda13-plugin jax-cuda13-pjrt", "jax[cuda12]", 12, {6, 0}, true},
    {"cupy-cuda13x", "cupy-cuda12x[ctk]", 12, {6, 0}, false},
};

constexpr std::pair<int, std::string_view> kCudnnParts[] = {
    {8, "ops_infer cnn_infer adv_infer ops_train cnn_train adv_train"},
    {9, "graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled"},
};

const PackageRow* package_row_of(const NvidiaLibrary& library) {
  return find_with(kPackages, &PackageRow::product, library.product);
}

bool is_add_on(const NvidiaLibrary& library) {
  return library.release == NvidiaLibrary::Release::add_on;
}

std::string_view without_cuda_suffix(std::string_view name) {
  return glob_matches("*-cu1?", name) ? name.substr(0, name.rfind('-')) : name;
}

/// The libraries of CUDA 10 and 11 have a minor version in some of their names.
std::string numbers_in_name(const NvidiaLibrary& library, int major, CudaVersion cuda,
                            bool is_windows) {
  const bool is_runtime = library.product == "the CUDA runtime";
  const bool is_nvrtc = library.product == "NVRTC";
  const char* dot = is_windows ? "" : ".";
  int minor = cuda.major == 10 ? cuda.minor : 0;
  if (is_nvrtc && cuda.major == 11) minor = std::min(cuda.minor, 2);
  if (is_nvrtc && is_windows) return cat(major, minor, "_0");
  return (is_runtime || is_nvrtc) && cuda.major < 12 ? cat(major, dot, minor) : cat(major);
}

}  // namespace

std::string wheel_of(const NvidiaLibrary& library, int cuda_major) {
  const PackageRow* row = package_row_of(library);
  if (row == nullptr || cuda_major < row->first_cuda) return "";
  if (cuda_major < kFirstCudaWithOneFolder || is_add_on(library)) {
    return cat(row->wheel, "-cu", cuda_major);
  }
  if (library.product == "NVTX") return "";
  return std::string(library.product == "NVVM" ? "nvidia-nvvm" : row->wheel);
}

std::string folder_in_wheel(const NvidiaLibrary& library, int cuda_major) {
  const bool has_one_folder = cuda_major >= kFirstCudaWithOneFolder;
  if (library.product == "cuDSS" ||
      (has_one_folder && (!is_add_on(library) || library.product == "cuSPARSELt"))) {
    return cat("nvidia/cu", cuda_major, "/lib");
  }
  if (library.product == "NVVM") return "nvidia/cuda_nvcc/nvvm/lib64";
  const PackageRow* row = package_row_of(library);
  std::string_view name = row != nullptr ? row->wheel : "";
  const char* vendor = consume(name, "nvidia-") ? "nvidia/" : "";
  return cat(vendor, join(split(name, '-'), "_"), "/lib");
}

std::optional<int> wheel_major_for(const NvidiaLibrary& library, int cuda_major) {
  const PackageRow* row = package_row_of(library);
  const auto column = static_cast<std::size_t>(cuda_major - kFirstCudaInTable);
  if (row == nullptr || cuda_major < kFirstCudaWithOneFolder || is_add_on(library)) {
    return std::nullopt;
  }
  if (column < row->sonames.size() && row->sonames[column] != 0) return row->sonames[column];
  // cuFile counts its releases by itself, and the others go with the toolkit.
  return library.product == "cuFile" ? std::nullopt : std::optional(cuda_major);
}

std::string conda_package_of(const NvidiaLibrary& library, int cuda_major) {
  if (cuda_major < kFirstCudaSplitForConda && !is_add_on(library)) return "cudatoolkit";
  const PackageRow* row = package_row_of(library);
  return row != nullptr ? std::string(row->conda_package) : "";
}

bool is_toolkit_wheel(std::string_view normal_name) {
  const std::string_view name = without_cuda_suffix(normal_name);
  return find_with(kPackages, &PackageRow::wheel, name) != nullptr ||
         is_one_of(kOtherToolkitWheels, name);
}

bool is_toolkit_conda_package(std::string_view normal_name) {
  return find_with(kPackages, &PackageRow::conda_package, normal_name) != nullptr ||
         is_one_of("cudatoolkit libcudnn cuda-cudart* cuda-nvcc* cuda-nvvm*", normal_name);
}

std::vector<const NvidiaLibrary*> libraries_brought_by(const Requirement& requirement) {
  std::vector<std::string> stems;
  if (requirement.name == "cuda-toolkit") {
    stems = requirement.extras;
  } else if (is_toolkit_wheel(requirement.name)) {
    const std::string_view last_word = split(without_cuda_suffix(requirement.name), '-').back();
    stems.emplace_back(last_word == "runtime" ? "cudart" : last_word);
  }
  std::vector<const NvidiaLibrary*> libraries;
  for (const std::string& stem : stems) {
    if (const NvidiaLibrary* library = find_cuda_library("lib" + stem)) {
      libraries.push_back(library);
    }
  }
  return libraries;
}

const NvidiaLibrary* library_of_package(std::string_view normal_name) {
  if (is_toolkit_conda_package(normal_name)) {
    return find_cuda_library(cat(starts_with(normal_name, "lib") ? "" : "lib", normal_name));
  }
  const auto libraries = libraries_brought_by({std::string(normal_name)});
  return libraries.empty() ? nullptr : libraries[0];
}

std::optional<int> cuda_major_in_package_name(std::string_view normal_name) {
  for (std::string_view word : split(normal_name, '-')) {
    if (!consume(word, "cuda") && !consume(word, "cu")) continue;
    const auto major = parse_number(word.substr(0, 2));
    if (major >= kFirstCudaInTable) return major;
  }
  return std::nullopt;
}

bool shares_files_with_twin(std::string_view normal_name, int twin_cuda_major) {
  const int own = cuda_major_in_package_name(normal_name).value_or(twin_cuda_major);
  if (own == twin_cuda_major || !is_toolkit_wheel(normal_name)) return false;
  return std::max(own, twin_cuda_major) < kFirstCudaWithOneFolder ||
         is_one_of(kWheelsWithOwnFolder, without_cuda_suffix(normal_name));
}

const CudaTwin* find_cuda_twin(std::string_view normal_name) {
  return find_first(kCudaTwins,
                    [&](const CudaTwin& row) { return is_one_of(row.names, normal_name); });
}

std::string library_name_for(const NvidiaLibrary& library, CudaVersion cuda, int add_on_major,
                             bool is_windows) {
  const PackageRow* row = package_row_of(library);
  const auto column = static_cast<std::size_t>(cuda.major - kFirstCudaInTable);
  if (row == nullptr || column >= row->sonames.size()) return "";
  int major = is_add_on(library) ? add_on_major : row->sonames[column];
  // cuSOLVER changed its soname one release late.
  if (library.product == "cuSOLVER" && cuda == CudaVersion{11, 0}) major = 10;
  if (major == 0) return "";
  const std::string_view stem = library.product == "nvJitLink" ? library.product : library.stems;
  if (is_windows && library.product == "nvJitLink") return cat(stem, '_', major, "0_0.dll");
  const std::string numbers = numbers_in_name(library, major, cuda, is_windows);
  return is_windows ? cat(stem, "64_", numbers, ".dll") : cat("lib", stem, ".so.", numbers);
}

std::vector<std::string> parts_opened_by(std::string_view library_name) {
  std::vector<std::string> parts;
  const std::vector<int> version = version_in_name(library_name);
  const bool is_dll = ends_with(lower(library_name), ".dll");
  if (stem_of(library_name) != (is_dll ? "cudnn" : "libcudnn") || version.empty()) return parts;
  for (const auto& [major, names] : kCudnnParts) {
    if (major != version[0]) continue;
    for (const std::string_view part : split(names, ' ')) {
      parts.push_back(is_dll ? cat("cudnn_", part, "64_", major, ".dll")
                             : cat("libcudnn_", part, ".so.", major));
    }
  }
  return parts;
}

bool is_rarely_opened_part(std::string_view library_name) {
  return is_one_of("*cudnn_adv* *cudnn_*_train*", library_name);
}

bool are_left_out_on_purpose(const std::vector<std::string>& missing_names) {
  const auto lacks = [&](std::string_view part) {
    return any(missing_names,
               [&](const std::string& name) { return ends_with(stem_of(name), part); });
  };
  return lacks("cudnn_ops") && lacks("cudnn_cnn") && lacks("_precompiled") &&
         !lacks("cudnn_graph") && !lacks("_runtime_compiled");
}

bool is_sensitive_to_release(const NvidiaLibrary& library) {
  return is_one_of("cuBLAS nvJitLink cuDNN NCCL", library.product);
}

bool is_backward_compatible(const NvidiaLibrary& library) { return library.product == "nvJitLink"; }

bool is_often_tried(const NvidiaLibrary& library) {
  return library.product != "cuDNN" && (is_add_on(library) || library.use > LibraryUse::essential);
}

bool is_versioned_by_soname(const NvidiaLibrary& library) {
  return is_one_of("cuDNN cuTENSOR cuDSS", library.product);
}

bool is_on_pypi(const NvidiaLibrary& library, int soname_major) {
  return library.product != "cuDNN" || soname_major >= 8;
}

std::string_view first_unfit_release(const NvidiaLibrary& library, std::optional<Capability> gpu) {
  const LastRelease* row = find_with(kLastReleases, &LastRelease::product, library.product);
  if (row == nullptr) return "";
  return !row->for_gpus_before || (gpu && *gpu < *row->for_gpus_before) ? row->first_unfit : "";
}

}  // namespace cuprobe
