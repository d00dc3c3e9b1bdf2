// The table of NVIDIA's libraries, and what their names say.
#include "core/nvidia/libraries.hpp"

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

constexpr auto kToolkit = NvidiaLibrary::Release::toolkit;
constexpr auto kSameMajor = NvidiaLibrary::Release::same_major;
constexpr auto kAddOn = NvidiaLibrary::Release::add_on;

// A longer prefix of symbols stands before one that it starts with.
// clang-format off
constexpr NvidiaLibrary kNvidiaLibraries[] = {
    {"the driver", "cuda nvcuda cudadebugger nvcuvid nvoptix nvml dxcore nvdxgdmal nvsandboxutils", LibraryUse::driver, kAddOn, ""},
    {"the CUDA runtime", "cudart",       LibraryUse::runtime,   kSameMajor, "cuda"},
    {"nvJitLink",  "nvjitlink",          LibraryUse::runtime,   kSameMajor, "nvJitLink"},
    {"NVRTC",      "nvrtc",              LibraryUse::runtime,   kSameMajor, "nvrtc"},
    {"NVRTC's headers", "nvrtc-builtins", LibraryUse::runtime,  kSameMajor, ""},
    {"NVVM",       "nvvm",               LibraryUse::runtime,   kToolkit,   "nvvm"},
    {"NVTX",       "nvtoolsext",         LibraryUse::runtime,   kToolkit,   ""},
    {"NVBLAS",     "nvblas",             LibraryUse::runtime,   kSameMajor, ""},
    {"cuBLAS",     "cublaslt",           LibraryUse::essential, kSameMajor, "cublasLt"},
    {"cuBLAS",     "cublas",             LibraryUse::essential, kSameMajor, "cublas"},
    {"cuFFT",      "cufft",              LibraryUse::essential, kToolkit,   "cufft"},
    {"cuFFT",      "cufftw",             LibraryUse::essential, kToolkit,   ""},
    {"cuRAND",     "curand",             LibraryUse::essential, kToolkit,   "curand"},
    {"cuSOLVER",   "cusolvermg",         LibraryUse::essential, kToolkit,   "cusolverMg"},
    {"cuSOLVER",   "cusolver",           LibraryUse::essential, kToolkit,   "cusolver"},
    {"cuSPARSELt", "cusparselt",         LibraryUse::optional,  kAddOn,     "cusparseLt"},
    {"cuSPARSE",   "cusparse",           LibraryUse::essential, kToolkit,   "cusparse"},
    {"nvJPEG",     "nvjpeg",             LibraryUse::essential, kSameMajor, "nvjpeg"},
    {"cuFile",     "cufile",             LibraryUse::optional,  kToolkit,   "cuFile"},
    {"CUPTI",      "cupti",              LibraryUse::tool,      kSameMajor, "cupti"},
    {"CUPTI",      "nvperf_host nvperf_target", LibraryUse::tool, kToolkit, ""},
    {"NCCL",       "nccl",               LibraryUse::essential, kAddOn,     "nccl"},
    {"cuDNN",      "cudnn",              LibraryUse::essential, kAddOn,     "cudnn"},
    {"cuDNN",      "cudnn_adv cudnn_cnn cudnn_ops cudnn_ext cudnn_graph cudnn_heuristic cudnn_engines_precompiled "
                   "cudnn_engines_runtime_compiled cudnn_engines_tensor_ir cudnn_adv_infer cudnn_adv_train cudnn_cnn_infer "
                   "cudnn_cnn_train cudnn_ops_infer cudnn_ops_train",
                                         LibraryUse::essential, kAddOn,     ""},
    {"NPP",        "nppc nppial nppicc nppicom nppidei nppif nppig nppim nppist nppisu nppitc npps",
                                         LibraryUse::essential, kSameMajor, ""},
    {"NVSHMEM",    "nvshmem nvshmem_host nvshmem_device",       LibraryUse::optional,  kAddOn, ""},
    {"cuTENSOR",   "cutensor cutensormg cutensormp",            LibraryUse::essential, kAddOn, ""},
    {"cuDSS",      "cudss",                                     LibraryUse::essential, kAddOn, ""},
    {"cuQuantum",  "custatevec cutensornet cudensitymat",       LibraryUse::essential, kAddOn, ""},
    {"cuFFTMp",    "cufftmp",                                   LibraryUse::essential, kAddOn, ""},
    {"cuSOLVERMp", "cusolvermp",                                LibraryUse::essential, kAddOn, ""},
    {"nvJPEG2000", "nvjpeg2k",                                  LibraryUse::essential, kAddOn, ""},
    {"TensorRT",   "nvinfer nvinfer_plugin nvinfer_vc_plugin nvinfer_lean nvinfer_dispatch nvonnxparser",
                                                                LibraryUse::essential, kAddOn, ""},
    // TensorRT opens the one of these that serves the GPU.
    {"TensorRT",   "nvinfer_builder_resource",                  LibraryUse::optional,  kAddOn, ""},
};
// clang-format on

/// What follows a stem in the names of one library's variants.
constexpr std::string_view kVariantMarks[] = {"_static", "_sm", "_ptx", "_win"};

constexpr std::string_view kCheckpointStems[] = {"libcheckpoint", "checkpoint"};

/// A member of a package follows a '!'.
std::string_view last_name_in(std::string_view path) {
  return path.substr(path.find_last_of("/!") + 1);
}

bool is_dll_name(std::string_view name) { return ends_with(lower(name), ".dll"); }

std::string_view without_variant(std::string_view stem) {
  for (const std::string_view mark : kVariantMarks) {
    const std::size_t at = stem.find(mark);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = stem.substr(at + mark.size());
    if (rest.empty() || rest[0] == '_' || is_digit(rest[0])) stem = stem.substr(0, at);
  }
  return stem;
}

}  // namespace

std::string_view stem_of(std::string_view name) {
  name = last_name_in(name);
  std::string_view stem = name.substr(0, name.find('.'));
  for (std::size_t dash = stem.rfind('-'); dash < stem.size() && is_hash(stem.substr(dash + 1));
       dash = stem.rfind('-')) {
    stem = stem.substr(0, dash);
  }
  return is_dll_name(name) ? stem.substr(0, stem.find_last_not_of("0123456789_") + 1) : stem;
}

std::vector<int> version_in_name(std::string_view name) {
  name = last_name_in(name);
  if (!is_dll_name(name)) {
    const std::size_t suffix = name.rfind(".so.");
    return suffix < name.size() ? parse_dotted(name.substr(suffix + 4)) : std::vector<int>();
  }
  std::string_view rest = name.substr(stem_of(name).size());
  consume(rest, "64");
  if (!consume(rest, "_")) return {};
  const auto number = consume_number(rest);
  if (!number) return {};
  // Some have the minor version too: cudart64_110.dll, nvrtc64_120_0.dll.
  return {*number >= 100 && *number < 1000 ? *number / 10 : *number};
}

const NvidiaLibrary* find_nvidia_library(std::string_view name) {
  const std::string lowered = lower(stem_of(name));
  std::string_view stem = without_variant(lowered);
  // Anybody's DLL may be called cuda.dll.
  if (!consume(stem, "lib") && (!is_dll_name(name) || stem == "cuda")) return nullptr;
  // The driver's many other files have its release in their names.
  const bool has_vendor = starts_with(stem, "nvidia-") || ends_with(stem, "_nvidia");
  if (has_vendor && !version_in_name(name).empty()) return &kNvidiaLibraries[0];
  return find_first(kNvidiaLibraries, [&](const NvidiaLibrary& row) {
    return contains(row.stems, stem) && includes(split(row.stems, ' '), stem);
  });
}

const NvidiaLibrary* find_cuda_library(std::string_view name) {
  const NvidiaLibrary* library = find_nvidia_library(name);
  return library != nullptr && library->use != LibraryUse::driver ? library : nullptr;
}

bool is_driver_library(std::string_view name) {
  return find_nvidia_library(name) == &kNvidiaLibraries[0];
}

const NvidiaLibrary* kernel_library(const Binary& binary) {
  // A static archive or a DLL has no soname.
  const std::string& name = binary.soname ? *binary.soname : binary.path;
  // Other people's libraries are called libcheckpoint too. CUPTI's has no code that it registers.
  const auto is_registered = [](const Container& each) {
    return each.role != Role::loose && each.role != Role::embedded;
  };
  if (includes(kCheckpointStems, stem_of(name)) && !any(binary.containers, is_registered)) {
    return find_nvidia_library("libcupti");
  }
  const NvidiaLibrary* library = find_nvidia_library(name);
  return library != nullptr && library->use >= LibraryUse::essential ? library : nullptr;
}

const NvidiaLibrary* library_of_symbol(std::string_view symbol) {
  // nvJitLink's header renames each call after its version: __nvJitLinkCreate_12_4.
  if (starts_with(symbol, "__nvJitLink")) symbol.remove_prefix(2);
  return find_first(kNvidiaLibraries, [&](const NvidiaLibrary& row) {
    std::string_view rest = symbol;
    return !row.symbol_prefix.empty() && consume(rest, row.symbol_prefix) && !rest.empty() &&
           rest[0] >= 'A' && rest[0] <= 'Z';
  });
}

std::optional<int> cuda_major_of(std::string_view name) {
  const NvidiaLibrary* library = find_cuda_library(name);
  const std::vector<int> version = version_in_name(name);
  constexpr int kPastAnyMajor = 100;  // CUPTI's DLL is named after its year.
  if (library == nullptr || version.empty() || version[0] >= kPastAnyMajor) return std::nullopt;
  if (library->release == kSameMajor) return version[0];
  if (library->product == "cuFFT") return version[0] + 1;
  // Their other sonames each span two major versions.
  if (library->product == "cuSPARSE" && version[0] == 11) return 11;
  if (library->product == "cuSOLVER" && version[0] == 12) return 13;
  return std::nullopt;
}

}  // namespace cuprobe
