// The tables of builds for the CPU, and of their twins for CUDA.
#include "tool/frameworks/cpu_builds.hpp"

#include "core/base/ranges.hpp"
#include "tool/base/glob.hpp"

namespace cuprobe {
namespace {

constexpr std::string_view kJax = "jax[cuda%]";
constexpr std::string_view kTensorFlow = "tensorflow[and-cuda]";

// clang-format off
constexpr CpuBuild kCpuBuilds[] = {
    // names, plugins, gpu_file,
    //   is_framework, needs_wsl, route, gpu_package, build_setting, conda_package
    {"torch pytorch", "", "torch_cuda",
     true, false, GpuRoute::torch_index, "", "", "pytorch"},
    {"jaxlib", "jax-cuda*", "cuda_plugin",
     true, true, GpuRoute::add_plugin, kJax, "", "jaxlib"},
    {"tensorflow tensorflow-cpu tensorflow-cpu-aws tensorflow-intel", "tensorflow-gpu tensorflow-base", "",
     true, true, GpuRoute::replace, kTensorFlow, "", "tensorflow"},
    {"paddlepaddle", "paddlepaddle-gpu", "",
     true, false, GpuRoute::own_index, "paddlepaddle-gpu", "", ""},
    {"ctranslate2", "", "",
     true, false, GpuRoute::from_source, "", "-DWITH_CUDA=ON", ""},
    {"llama-cpp-python", "", "ggml-cuda",
     true, false, GpuRoute::from_source, "", "CMAKE_ARGS=-DGGML_CUDA=on", "llama.cpp"},
    {"onnxruntime", "onnxruntime-gpu", "providers_cuda",
     false, false, GpuRoute::replace, "onnxruntime-gpu", "", ""},
    {"lightgbm", "", "",
     false, true, GpuRoute::from_source, "", "USE_CUDA=ON", ""},
    {"xgboost-cpu", "xgboost", "",
     false, false, GpuRoute::replace, "xgboost", "", ""},
};
// clang-format on

}  // namespace

const CpuBuild* find_cpu_build(std::string_view normal_name) {
  return find_first(kCpuBuilds,
                    [&](const CpuBuild& row) { return is_one_of(row.names, normal_name); });
}

std::vector<GpuWheel> gpu_wheels_of(const CpuBuild& build) {
  std::vector<GpuWheel> wheels{
      {kJax, 12, {5, 2}, {10, 3}, {}},
      {kJax, 12, {12, 0}, {12, 1}, {}},
      {kJax, 13, {7, 5}, {12, 1}, {}},
      {kTensorFlow, 12, {6, 0}, {9, 0}, {2, 15}},
  };
  remove_where(wheels, [&](const GpuWheel& wheel) { return wheel.package != build.gpu_package; });
  return wheels;
}

}  // namespace cuprobe
