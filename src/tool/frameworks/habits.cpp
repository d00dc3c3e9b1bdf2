// The tables of how named packages find what they need.
#include "tool/frameworks/habits.hpp"

#include <string>
#include <utility>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/glob.hpp"
#include "tool/frameworks/pytorch.hpp"

namespace cuprobe {
namespace {

using CudaSource = NameOpener::CudaSource;

struct OpenerRow {
  std::string_view releases;  ///< A specifier.
  NameOpener opener;
};

// clang-format off
constexpr OpenerRow kNameOpeners[] = {
    {"", {"tensorflow tensorflow-gpu tf-nightly", "*", CudaSource::stated,
          "cudart cublas cufft cusolver cusparse cudnn", 9, false}},
    {"", {"jax-cuda*-plugin", "*", CudaSource::stated,
          "cudart cublas cufft cusolver cusparse cudnn", 9, false}},
    // CuPy compiles its kernels, for which it needs the runtime's headers too.
    {">=13", {"cupy-cuda*", "*", CudaSource::its_name, "cudart nvrtc", 0, true}},
    {"", {"ctranslate2", "*ctranslate2*", CudaSource::its_code, "cublas", 0, false}},
    {">=1.8,<1.16", {"onnxruntime-gpu", "libonnxruntime_providers_cuda*", CudaSource::always_11,
                     "cudart cublas cufft curand cudnn", 8, false}},
};
// clang-format on

/// Each row is some globs for names, and a specifier.
constexpr std::pair<std::string_view, std::string_view> kLoadByPath[] = {
    {"jax jax-cuda* jaxlib cupy-cuda* paddlepaddle-gpu cutensor* tensorrt* nvidia-dali*", ""},
    {kCudaBindings, ""},
    // An older one requires builds for other platforms, such as tensorflow-intel, which do not
    // count.
    {"tensorflow tensorflow-gpu tf-nightly", ">=2.14"},
};

constexpr std::string_view kOptionalPlugins =
    "*ucx/lib* *ucc/lib* *openmpi*/mca_* *libfabric/lib* *onnxruntime_providers_*tensorrt*";

}  // namespace

const NameOpener* find_name_opener(std::string_view normal_name, const Version& version) {
  const OpenerRow* row = find_first(kNameOpeners, [&](const OpenerRow& each) {
    return is_one_of(each.opener.names, normal_name) && admits(each.releases, to_string(version));
  });
  return row != nullptr ? &row->opener : nullptr;
}

bool loads_wheels_by_path(std::string_view normal_name, const Version& version) {
  return any(kLoadByPath, [&](const auto& row) {
    return is_one_of(row.first, normal_name) &&
           (!version.is_known() || admits(row.second, to_string(version)));
  });
}

bool is_optional_plugin(std::string_view path) {
  // Only the nearest folder counts, since the ones above it may be called anything.
  const std::string nearest = cat(file_name(folder_of(path)), '/', file_name(path));
  return is_one_of(kOptionalPlugins, nearest);
}

std::string_view host_of_plugin(std::string_view normal_name) {
  return glob_matches("jax-cuda*-plugin", normal_name) ? "jaxlib" : "";
}

bool is_framework_library(std::string_view name) {
  return is_torch_library(name) || is_one_of("libtensorflow* libonnxruntime*", name);
}

bool opens_for_others(std::string_view name) {
  return is_one_of("_ctypes* _cffi_backend* libffi* libpython* libjvm* libjnidispatch*", name);
}

}  // namespace cuprobe
