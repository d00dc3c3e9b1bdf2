// Reads CUDA versions from the names of a package's libraries.
#include "tool/rules/cuda_variants.hpp"

#include <algorithm>
#include <map>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/frameworks/pytorch.hpp"

namespace cuprobe {

CudaVariant without_cuda_version(std::string_view path) {
  constexpr std::string_view kTags[] = {"cu", "cuda", "cuda_", "cuda-"};
  CudaVariant variant;
  while (!path.empty()) {
    const bool follows_tag =
        any(kTags, [&](std::string_view tag) { return ends_with(variant.text, tag); });
    if (const auto number = follows_tag ? consume_number(path) : std::nullopt) {
      if (*number >= 100 && *number < 1000) {
        variant.version = CudaVersion{*number / 10, *number % 10};
      }
      variant.text += '#';
    } else {
      variant.text += path[0];
      path.remove_prefix(1);
    }
  }
  return variant;
}

const Distribution* torch_under(const Distribution& package, const Survey& survey) {
  const Distribution* torch = survey.beside(package, kTorchNames);
  if (torch == nullptr || torch == &package || !torch->cuda) return nullptr;
  const auto links_torch = [&](const SurveyedFile& file) {
    return file.owner == &package && any(file.linkage.needed, is_torch_library);
  };
  return package.requirement_on(kTorchWheel) != nullptr || any(survey.files, links_torch) ? torch
                                                                                          : nullptr;
}

std::vector<CudaVersion> cuda_variants_of(const Distribution& package) {
  std::map<std::string, std::vector<CudaVersion>> by_name;
  for (const ListedLibrary& library : package.libraries) {
    const CudaVariant variant = without_cuda_version(library.path);
    if (variant.version) {
      insert_sorted(by_name[std::string(file_name(variant.text))], *variant.version);
    }
  }
  std::vector<CudaVersion> most;
  for (const auto& [name, versions] : by_name) {
    if (versions.size() > std::max<std::size_t>(most.size(), 1)) most = versions;
  }
  return most;
}

std::optional<CudaVersion> variant_for(CudaVersion cuda, const std::vector<CudaVersion>& offered) {
  std::optional<CudaVersion> nearest;
  for (const CudaVersion version : offered) {
    if (version.major == cuda.major && (version <= cuda || !nearest)) nearest = version;
  }
  return nearest;
}

bool is_passed_over(const Ownership& file, const Survey& survey) {
  const auto version = without_cuda_version(file.path_in_package).version;
  const Distribution* torch =
      version && file.owner != nullptr ? torch_under(*file.owner, survey) : nullptr;
  if (torch == nullptr) return false;
  const auto loaded = variant_for(*torch->cuda, cuda_variants_of(*file.owner));
  return loaded && loaded != version;
}

}  // namespace cuprobe
