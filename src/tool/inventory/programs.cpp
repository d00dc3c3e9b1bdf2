// Looks within and around a program for its ties to CUDA.
#include "tool/inventory/programs.hpp"

#include <string_view>
#include <vector>

#include <cuprobe/inspect.hpp>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "core/binary/window.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/names.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/inventory/host_file.hpp"

namespace cuprobe {
namespace {

/// Where it cannot be read, it may.
bool may_mention(const SurveyedFile& file, const Markers& words) {
  return guarded_or(true, [&] {
    FileSource source(file.location.text());
    return Window(source).find(words, 0).has_value();
  });
}

bool holds_cuda_plugin(const std::string& folder, int depth) {
  return any(list_folder(folder), [&](const std::string& name) {
    if (is_library_name(name)) {
      return contains(lower(name), "cuda") && find_nvidia_library(name) == nullptr;
    }
    return depth > 0 && holds_cuda_plugin(cat(folder, '/', name), depth - 1);
  });
}

/// ggml and ollama keep them beside the program, or in a folder of its name under `lib`.
bool has_cuda_plugin_near(const SurveyedFile& file) {
  const std::string path = real_path(file.location.text()).value_or("");
  const std::string folder = folder_of(path);
  const std::string_view name = stem_of(path);
  if (!file.linkage.is_program) return contains(name, kGgmlLibrary) && holds_cuda_plugin(folder, 0);
  return holds_cuda_plugin(folder, 0) || holds_cuda_plugin(cat(folder, "/lib/", name), 1) ||
         holds_cuda_plugin(cat(folder, "/../lib/", name), 1);
}

}  // namespace

bool has_no_tie_to_cuda(const Survey& survey) {
  const auto may_hold_code = [](const CodeFile& file) { return has_device_code(file.binary); };
  if (survey.files.empty() || !survey.environments.empty() || survey.is_process ||
      any(survey.code, may_hold_code) || !survey.missing_for_programs.empty()) {
    return false;
  }
  return !any(survey.files, [](const SurveyedFile& file) {
    if (file.location.is_packed() || file.compiler ||
        any(file.linkage.needed, find_nvidia_library) || has_cuda_plugin_near(file)) {
      return true;
    }
    // Programs on ggml ask libcuda for the GPUs even where they have no code for them.
    const bool opens_cuda = file.is_windows ? may_mention(file, {"nvcuda", "cudart"})
                                            : may_mention(file, {"libcuda", "libcublas"});
    return opens_cuda && !may_mention(file, {kGgmlSymbol});
  });
}

std::optional<LibcudaCopy> own_libcuda(const std::string& path, const SystemSearch& search) {
  const auto dependencies = find_dependencies(path);
  if (!dependencies) return std::nullopt;
  // The runtime opens libcuda itself, so the search path counts even where nothing names libcuda.
  const Dependency* needed = find_with(*dependencies, &Dependency::name, kLibcuda);
  const std::string& asker = needed != nullptr ? needed->needed_by : path;
  const std::vector<Candidate> found = libcuda_for(asker, search);
  if (found.empty() || (found[0].via != Via::rpath && found[0].via != Via::runpath)) {
    return std::nullopt;
  }
  return LibcudaCopy{examine_libcuda(found[0].path), found[0].via, asker};
}

std::optional<Nvcc> find_nvcc() {
  const auto path = find_program(kIsWindows ? "nvcc.exe" : "nvcc");
  if (!path) return std::nullopt;
  // nvcc does not hold its version as plain text in every release, but the ptxas beside it does.
  auto compiler = read_compiler(
      path_beside(real_path(*path).value_or(*path), kIsWindows ? "ptxas.exe" : "ptxas"));
  if (!compiler) compiler = read_compiler(*path);
  return compiler ? std::optional(Nvcc{*path, compiler->release}) : std::nullopt;
}

}  // namespace cuprobe
