// The tables on PyTorch. CONTRIBUTING.md says how to renew them.
#include "tool/frameworks/pytorch.hpp"

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/glob.hpp"

namespace cuprobe {
namespace {

constexpr std::string_view kTorchStems =
    "c10 c10_cuda torch torch_cpu torch_cuda torch_cuda_cu torch_cuda_cpp torch_cuda_linalg "
    "torch_python";
constexpr std::string_view kTorchNamespaces[] = {"2at", "3c10", "5torch", "6caffe2"};

/// From `_preload_cuda_deps` in torch/__init__.py, and what its own libraries link.
constexpr std::string_view kLoadedByTorch =
    "the?CUDA?runtime NVRTC* nvJitLink NVTX CUPTI cuBLAS cuFFT cuRAND cuSOLVER cuSPARSE cuSPARSELt "
    "cuFile cuDNN NCCL NVSHMEM";

constexpr std::string_view kIndexRoot = "https://download.pytorch.org/whl/";

}  // namespace

bool is_torch_library(std::string_view name) {
  name = name.substr(0, name.find('.'));
  consume(name, "lib");
  return (starts_with(name, "torch") || starts_with(name, "c10")) && is_one_of(kTorchStems, name);
}

bool is_torch_symbol(std::string_view symbol) {
  if (!consume(symbol, "_Z")) {
    return starts_with(symbol, "aoti_torch_") || starts_with(symbol, "torch_");
  }
  // A class's table of functions or its type may come first, and then a nested name, maybe const.
  if (!consume(symbol, "TV")) consume(symbol, "TI");
  if (!consume(symbol, "N")) return false;
  consume(symbol, "K");
  return any(kTorchNamespaces, [&](std::string_view space) { return starts_with(symbol, space); });
}

bool is_named_for_torch(std::string_view text) { return contains(text, kTorchWheel); }

bool is_loaded_by_torch(const NvidiaLibrary& library) {
  return is_one_of(kLoadedByTorch, library.product);
}

CudaDemand cuda_demand_of(std::string_view normal_name, const Version& version) {
  if (normal_name != "torchaudio") {
    return normal_name == "torchvision" ? CudaDemand::same_major : CudaDemand::none;
  }
  return version <= Version{2, 11, 0} ? CudaDemand::same_minor : CudaDemand::same_major;
}

std::optional<bool> falls_back_within_major(std::string_view normal_name, const Version& version) {
  if (normal_name != "bitsandbytes") return std::nullopt;
  return version >= Version{0, 50};
}

std::string companion_specifier(std::string_view normal_name, const Version& torch) {
  // From 2.11 on torchaudio requires no torch, and serves every later one.
  const bool needs_its_twin = normal_name == "torchaudio" && torch < Version{2, 11};
  return needs_its_twin ? cat("==", torch.first(2), ".*") : "";
}

std::string TorchIndex::url() const { return cat(kIndexRoot, "cu", cuda.major, cuda.minor); }

std::vector<TorchIndex> torch_indexes() {
  // Only the ranges matter, since the installer chooses the version. An index that is not closed
  // may go on past `last`. The builds for CUDA 12.8 are compressed with zstd, so they need R550.
  // clang-format off
  return {
      // CUDA   first       last        closed part   oldest GPU, newest major, oldest driver
      {{13, 0}, {2, 9, 1},  {2, 15, 0}, false, false, {7, 5}, 12, {13, 0}},
      {{13, 2}, {2, 12, 1}, {2, 16, 0}, false, false, {7, 5}, 12, {13, 0}},
      {{12, 6}, {2, 6, 0},  {2, 14, 1}, true,  false, {5, 0}, 9,  {12, 0}},
      {{12, 8}, {2, 7, 1},  {2, 11, 0}, true,  false, {7, 5}, 12, {12, 4}},
      {{12, 8}, {2, 8, 0},  {2, 10, 0}, true,  true,  {7, 0}, 12, {12, 4}},
      {{11, 8}, {2, 6, 0},  {2, 7, 1},  true,  false, {3, 7}, 9,  {11, 0}},
  };
  // clang-format on
}

std::string torch_index_for_label(std::string_view local_label) {
  return is_one_of("cu1?? cpu", local_label) ? cat(kIndexRoot, local_label) : "";
}

Version oldest_python_for_torch(const Version& torch) {
  if (torch >= Version{2, 15}) return {3, 11};
  return torch >= Version{2, 9} ? Version{3, 10} : Version{3, 9};
}

}  // namespace cuprobe
