// Applies the tables of named packages to one need of one file.
#include "tool/rules/loading.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/remedy.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/requirement.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/pytorch.hpp"

namespace cuprobe {
namespace {

/// Such as CuPy's `nccl` module, which only those import who have installed NCCL.
bool is_binding_for(const NvidiaLibrary& library, const SurveyedFile& file) {
  return library.release == NvidiaLibrary::Release::add_on && file.code == nullptr &&
         find_cuda_library(file.library_name()) == nullptr &&
         contains(lower(file.location.name()), lower(library.product));
}

bool is_beyond_the_essentials(const SurveyedFile& user, const Need& need) {
  const NameOpener* opener = user.owner != nullptr
                                 ? find_name_opener(user.owner->normal_name, user.owner->release())
                                 : nullptr;
  const bool is_openers_own = find_cuda_library(user.library_name()) == nullptr;
  if (opener == nullptr || !is_openers_own ||
      !(need.is_opened_later || opener->others_are_optional)) {
    return false;
  }
  return !any(split(opener->stems, ' '), [&](std::string_view stem) {
    return find_cuda_library(cat("lib", stem))->product == need.library()->product;
  });
}

/// How a package gets to NVIDIA's wheels, through itself and all that it requires.
struct WheelAccess {
  bool to_all = false;
  bool through_torch = false;
};

WheelAccess wheel_access_of(const Distribution& package, const Survey& survey) {
  WheelAccess access;
  std::vector<const Distribution*> pending{&package};
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const Distribution& each = *pending[next];
    // PyTorch's own requirements do not count, since it decides itself what it loads.
    if (is_one_of(kTorchNames, each.normal_name)) {
      access.through_torch = true;
      continue;
    }
    access.to_all |= loads_wheels_by_path(each.normal_name, each.release()) ||
                     is_toolkit_wheel(each.normal_name);
    for (const Requirement& requirement : each.requirements) {
      if (!requirement.for_extra.empty()) continue;
      const Distribution* required = survey.beside(package, requirement.name);
      if (required != nullptr && !includes(pending, required)) pending.push_back(required);
      if (required != nullptr) continue;
      access.through_torch |= requirement.name == kTorchWheel;
      access.to_all |=
          loads_wheels_by_path(requirement.name, {}) || is_toolkit_wheel(requirement.name);
    }
  }
  access.through_torch |= any(survey.files, [&](const SurveyedFile& file) {
    return file.owner == &package && any(file.linkage.needed, is_torch_library);
  });
  return access;
}

}  // namespace

bool is_optional_need(const SurveyedFile& user, const Need& need) {
  const bool is_rare_part =
      need.is_opened_later && need.copies.empty() && is_rarely_opened_part(need.name);
  return is_rare_part || is_binding_for(*need.library(), user) ||
         is_beyond_the_essentials(user, need) || is_optional_plugin(user.location.path());
}

int cuda_major_for(const SurveyedFile& user, const Need& need, const Survey& survey) {
  constexpr int kMostUsed = 12;
  if (const auto major = cuda_major_of(need.name)) return *major;
  for (const Need& other : user.needs) {
    if (const auto major = cuda_major_of(other.name)) return *major;
  }
  if (user.owner != nullptr) {
    if (user.owner->cuda) return user.owner->cuda->major;
    if (const auto major = cuda_major_in_package_name(user.owner->normal_name)) return *major;
  }
  // The package's other files go before the runtime that happens to be installed.
  std::optional<int> installed;
  for (const SurveyedFile& file : survey.files) {
    if (file.environment != user.environment) continue;
    for (const Need& other : file.needs) {
      const auto major = cuda_major_of(other.name);
      if (major && user.owner != nullptr && file.owner == user.owner) return *major;
    }
    if (file.is_input && ends_with(stem_of(file.library_name()), "cudart")) {
      installed = std::max(installed, cuda_major_of(file.library_name()));
    }
  }
  const auto toolkit = user.code != nullptr ? newest_toolkit(*user.code) : std::nullopt;
  // cuDNN 8, for one, was never built for CUDA 13, whatever built its user's kernels.
  return installed.value_or(toolkit ? std::min(toolkit->major, kMostUsed) : kMostUsed);
}

bool torch_loads(const Distribution* torch, const NvidiaLibrary& library, int cuda_major) {
  const bool is_other_cuda = torch != nullptr && torch->cuda && torch->cuda->major != cuda_major;
  return is_loaded_by_torch(library) && !is_other_cuda;
}

bool finds_in_wheels(const Distribution& package, const NvidiaLibrary& library, int cuda_major,
                     const Survey& survey) {
  const WheelAccess access = wheel_access_of(package, survey);
  return access.to_all || (access.through_torch &&
                           torch_loads(survey.beside(package, kTorchNames), library, cuda_major));
}

}  // namespace cuprobe
