// Chooses the remedy for a unit that fails or needs a JIT, and words it for its audience.
#include "core/compat/remedy.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/selection.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

using Build = Remedy::Build;

/// Not `gpu_too_new`: a GPU needs a kernel driver that knows it.
constexpr Cause kMendedByNewerLibcuda[] = {Cause::ptx_too_new, Cause::zstd_too_new,
                                           Cause::concat_too_new, Cause::toolkit_too_new,
                                           Cause::runtime_too_new};

constexpr Cause kMendedByATarget[] = {Cause::ptx_loads,          Cause::ptx_loads_if_cubin_does_not,
                                      Cause::compiled_by_driver, Cause::refused_by_driver,
                                      Cause::no_image,           Cause::ptx_for_other_gpu,
                                      Cause::empty_link,         Cause::left_out_of_link,
                                      Cause::no_device_runtime,  Cause::cubin_may_fit,
                                      Cause::tile_may_compile,   Cause::ptx_past_tables,
                                      Cause::jit_disabled,       Cause::ptx_too_new};

/// Code for `a` or `f` uses features that a plain target lacks, and would not compile for one.
Target target_to_add(const Container& container, Capability gpu) {
  constexpr int kFirstMajorWithFamilies = 10;
  const Target specific{ImageKind::cubin, gpu, Suffix::architecture};
  std::optional<Target> family;
  for (const Image& image : container.images) {
    const auto [kind, built, suffix] = image.target;
    if (suffix == Suffix::none) continue;
    const bool same_gpu = built == gpu || (is_thor(built) && is_thor(gpu));
    if (same_gpu && suffix == Suffix::architecture) return specific;
    if (built.major < kFirstMajorWithFamilies) continue;
    // The family target keeps most of the features, and serves later GPUs too.
    const Target wider{ImageKind::cubin, same_gpu ? gpu : built, Suffix::family};
    if (!family && fit(wider, gpu) == Fit::yes) family = wider;
  }
  return family.value_or(Target{ImageKind::cubin, gpu, Suffix::none});
}

BuildFlags flags_for(const Target& target, Capability gpu) {
  // PyTorch's list has no `f`, nor has any but a recent CMake. The GPU's own `a` has all its
  // features.
  Target listed = target;
  if (target.suffix == Suffix::family) listed = {ImageKind::cubin, gpu, Suffix::architecture};
  const std::string number = target_number(target);
  return {cat("-gencode arch=compute_", number, ",code=sm_", number),
          target_number(listed) + "-real",
          cat(listed.capability, listed.suffix == Suffix::architecture ? "a" : ""),
          std::max(first_toolkit_for(target), first_toolkit_for(listed))};
}

void lower_to(std::optional<int> bound, std::optional<int>& last) {
  if (bound) last = std::min(last.value_or(*bound), *bound);
}

Toolkits toolkits_for(const Target& target, const Platform& platform) {
  Toolkits toolkits{first_toolkit_for(target), last_toolkit_major_for(target.capability)};
  if (platform.driver && platform.driver->major < newest_known_cuda().major) {
    lower_to(platform.driver->major, toolkits.last_major);
  }
  return toolkits;
}

void add_target(const Container& container, const Binary& binary, const Platform& platform,
                Remedy& remedy) {
  const Target target = target_to_add(container, platform.gpu);
  remedy.build = container.role == Role::relocatable ? Build::link_target : Build::add_target;
  const auto is_cubin = [](const Image& image) { return image.target.kind == ImageKind::cubin; };
  const auto is_older = [&](const Image& i) {
    return is_cubin(i) && i.target.capability < platform.gpu;
  };
  remedy.gpu_is_older = any(container.images, is_cubin) && !any(container.images, is_older) &&
                        !is_specialised(container);
  if (chooses_for_itself(binary)) {
    remedy.build = Build::other_release;
    return;
  }
  remedy.targets = {target};
  remedy.flags = {flags_for(target, platform.gpu)};
  remedy.toolkits = toolkits_for(target, platform);
  remedy.may_lack_features = target.suffix == Suffix::none && is_specialised(container);
}

std::string to_string(const Toolkits& toolkits) {
  const auto& [first, last] = toolkits;
  if (!first) return "a toolkit that knows it";
  if (!last || toolkits.is_empty()) return cat("CUDA ", *first, " or later");
  return cat("CUDA ", *first, " to ", *last, ".x");
}

std::string for_builder(const Remedy& remedy) {
  const std::string targets = join(remedy.targets, " and ");
  if (remedy.build != Build::none && remedy.toolkits.is_empty() && remedy.targets.size() > 1) {
    return "make one build for each GPU, since no CUDA version serves " + targets;
  }
  switch (remedy.build) {
    case Build::none: break;
    case Build::add_target:
    case Build::link_target:
      return cat(
          remedy.build == Build::link_target ? "compile and device-link for " : "build for ",
          targets, " too, with ", to_string(remedy.toolkits),
          remedy.may_lack_features ? " (its source may use features that this GPU lacks)" : "");
    case Build::other_release: return "use a release of this library that is built for " + targets;
    case Build::older_toolkit: return cat("build with CUDA ", *remedy.toolkits.last_major);
    case Build::without_concat: return "build without --concat";
    case Build::without_zstd: return "build with --compress-mode=speed, which uses LZ4";
    case Build::widen_guard: return "let the __CUDA_ARCH__ guard in its source admit " + targets;
  }
  return "";
}

std::string for_installer(const Remedy& remedy) {
  const Toolkits& toolkits = remedy.toolkits;
  const std::string targets = join(remedy.targets, " and ");
  if (!remedy.known_build.empty()) return "install " + remedy.known_build;
  if (remedy.build == Build::none) return "";
  if (remedy.build == Build::older_toolkit) {
    return cat("install a build for CUDA ", *toolkits.last_major);
  }
  if (toolkits.is_empty() && remedy.targets.size() > 1) {
    return "install one build for each GPU, since no CUDA version serves " + targets;
  }
  if (remedy.gpu_is_older) {
    return cat("install a release that has code for ", targets, ", probably an older one");
  }
  return cat("install a build that has code for ", targets,
             toolkits.first ? cat(" (", to_string(toolkits), ')') : "");
}

std::string driver_change(const Remedy& remedy) {
  if (remedy.older_driver) return "use a driver no newer than " + driver_name(*remedy.older_driver);
  if (!remedy.newer_driver) return "";
  if (remedy.newer_driver == kUnlistedDriver) {
    return "update the driver to that of the code's toolkit";
  }
  if (remedy.jetson) {
    if (is_past_last_jetpack(*remedy.jetson, *remedy.newer_driver)) return "";
    return cat("update to a JetPack with CUDA ", *remedy.newer_driver, " or later");
  }
  return cat("update the driver to ", driver_name(*remedy.newer_driver), " or later");
}

std::string compat_offer(CudaVersion driver) {
  // 12.7 was a driver only.
  const CudaVersion version = driver == CudaVersion{12, 7} ? CudaVersion{12, 8} : driver;
  return cat("on a data-centre GPU, install cuda-compat-", version.major, '-', version.minor,
             " if it supports this driver's branch");
}

}  // namespace

Remedy remedy_for(const Unit& unit, const Binary& binary, const Platform& platform,
                  bool can_use_compat) {
  const Choice& choice = unit.choice;
  const Cause cause = choice.cause;
  Remedy remedy;
  if (is_jetson(platform.gpu)) remedy.jetson = platform.gpu;
  if (unit.container == nullptr) return remedy;
  if (platform.jit.forced_by &&
      best_image(*unit.container, ImageKind::cubin, platform.gpu) != nullptr) {
    remedy.unset = platform.jit.forced_by;
    return remedy;
  }
  remedy.targets = {{ImageKind::cubin, platform.gpu, Suffix::none}};
  remedy.toolkits = toolkits_for(remedy.targets[0], platform);
  if (wants_newer_driver(cause) && cause != Cause::ptx_past_tables) {
    remedy.newer_driver = choice.needs;
  }
  remedy.compat_serves =
      can_use_compat && includes(kMendedByNewerLibcuda, cause) && choice.needs != kUnlistedDriver;

  if (const Image* hidden = hidden_from(unit, platform)) {
    remedy.newer_driver = choice.needs;
    if (hidden->toolkit_major <= platform.driver->major) remedy.build = Build::without_concat;
  } else if (includes(kMendedByATarget, cause)) {
    add_target(*unit.container, binary, platform, remedy);
    if (cause == Cause::jit_disabled) remedy.unset = platform.jit.disabled_by;
  } else if (cause == Cause::zstd_too_new) {
    remedy.build = Build::without_zstd;
  } else if (cause == Cause::empty_image) {
    remedy.build = Build::widen_guard;
  } else if (cause == Cause::toolkit_too_new || cause == Cause::runtime_too_new) {
    lower_to(platform.driver->major, remedy.toolkits.last_major);
    if (!remedy.toolkits.is_empty()) remedy.build = Build::older_toolkit;
  } else if (cause == Cause::gpu_dropped) {
    remedy.older_driver = last_driver_for(platform.gpu);
    if (choice.needs > remedy.older_driver) remedy.build = Build::older_toolkit;
  }
  return remedy;
}

void merge(const Remedy& more, Remedy& remedy) {
  for (const Target& target : more.targets) insert_sorted(remedy.targets, target);
  remedy.flags.insert(remedy.flags.end(), more.flags.begin(), more.flags.end());
  remedy.toolkits.first = std::max(remedy.toolkits.first, more.toolkits.first);
  lower_to(more.toolkits.last_major, remedy.toolkits.last_major);
  if (remedy.build == Build::older_toolkit && remedy.toolkits.is_empty()) {
    remedy.build = Build::none;
  }
  remedy.gpu_is_older = remedy.gpu_is_older && more.gpu_is_older;
  remedy.newer_driver = std::max(remedy.newer_driver, more.newer_driver);
  remedy.compat_serves = remedy.compat_serves || more.compat_serves;
}

std::optional<Fix> fix_for(Audience audience, const Remedy& remedy) {
  std::string build = for_builder(remedy);
  if (audience == Audience::installer) build = for_installer(remedy);
  if (audience == Audience::generator && !remedy.flags.empty()) {
    build = "have what makes this code compile it to a cubin for " + join(remedy.targets, " and ");
  }
  const std::string driver = driver_change(remedy);
  // Code that is too new for the last driver of a GPU needs both.
  if (remedy.older_driver && !build.empty()) return Fix{cat(build, ", and ", driver), {}};

  std::vector<std::string> ways{build, remedy.unset ? "unset " + *remedy.unset : "", driver};
  // A builder seldom wants an older toolkit, and an installer cannot rebuild.
  if (remedy.build == Build::older_toolkit || audience == Audience::installer) {
    std::rotate(ways.begin(), ways.begin() + 1, ways.end());
  }
  if (remedy.compat_serves) ways.push_back(compat_offer(*remedy.newer_driver));
  remove_where(ways, [](const std::string& way) { return way.empty(); });
  if (ways.empty()) return std::nullopt;
  Fix fix{join(ways, "; or "), {}};
  const bool has_one_toolkit = !remedy.toolkits.is_empty() || remedy.targets.size() == 1;
  if (audience == Audience::builder && !remedy.flags.empty() && has_one_toolkit) {
    fix.add = combine_flags(remedy.flags);
  }
  return fix;
}

BuildFlags combine_flags(const std::vector<BuildFlags>& each) {
  const auto target_of = [](const BuildFlags& flags) {
    std::string_view number = flags.cmake;
    return consume_target(number, ImageKind::cubin).value_or(Target{});
  };
  std::vector<std::string> nvcc;
  std::vector<std::string> cmake;
  std::vector<std::string> torch;
  std::optional<CudaVersion> toolkit;
  for (const BuildFlags& flags : each) {
    const Target own = target_of(flags);
    const auto serves_it = [&](const BuildFlags& other) {
      const Target target = target_of(other);
      return own.suffix == Suffix::none && target.capability < own.capability &&
             fit(target, own.capability) == Fit::yes;
    };
    if (includes(nvcc, flags.nvcc) || any(each, serves_it)) continue;
    nvcc.push_back(flags.nvcc);
    cmake.push_back(flags.cmake);
    torch.push_back(flags.torch);
    toolkit = std::max(toolkit, flags.toolkit);
  }
  return {join(nvcc, " "), join(cmake, ";"), join(torch, ";"), toolkit};
}

std::optional<CudaVersion> newest_toolkit(const Binary& binary) {
  std::optional<CudaVersion> newest;
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      newest = std::max(newest, image.toolkit);
      if (image.toolkit_major) {
        newest = std::max(newest, std::optional(CudaVersion{*image.toolkit_major, 0}));
      }
    }
  }
  return newest;
}

}  // namespace cuprobe
