#include "compat/advice.hpp"

#include "arch/spelling.hpp"
#include "arch/tables.hpp"
#include "compat/fit.hpp"
#include "compat/general.hpp"
#include "compat/reasons.hpp"
#include "support/lists.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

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

/// Which toolkits both build the target and make code that this driver takes.
std::string toolkit_range(const Target& target, const Platform& platform) {
  const auto first = first_toolkit_for(target);
  if (!first) return "a toolkit that knows it";
  std::optional<int> last = last_toolkit_major_for(target.capability);
  if (platform.driver && platform.driver->major < newest_known_cuda().major) {
    last = std::min(last.value_or(platform.driver->major), platform.driver->major);
  }
  if (!last || *last < first->major) return cat("CUDA ", *first, " or later");
  return cat("CUDA ", *first, " to ", *last, ".x");
}

Fix add_target(const Unit& unit, const Binary& binary, const Platform& platform) {
  if (chooses_for_itself(binary)) {
    return {cat("use a release of this library that is built for ", sm_name(platform.gpu)), {}};
  }
  const Target target = target_to_add(*unit.container, platform.gpu);
  const bool is_linked = unit.container->role == Role::relocatable;
  const auto is_plain = [](const Image& image) { return image.target.suffix == Suffix::none; };
  const bool loses_features =
      target.suffix == Suffix::none && !any(unit.container->images, is_plain);
  return {cat(is_linked ? "compile and device-link for " : "build for ", target, " too, with ",
              toolkit_range(target, platform),
              loses_features ? " (its source may use features that this GPU lacks)" : ""),
          flags_for(target, platform.gpu)};
}

std::string update_driver(const Choice& choice) {
  if (choice.needs == kUnlistedDriver) return "update the driver to that of the code's toolkit";
  return cat("update the driver to ", driver_name(choice.needs), " or later");
}

}  // namespace

std::optional<Fix> advise(const Unit& unit, const Binary& binary, const Platform& platform) {
  const Choice& choice = unit.choice;
  const auto add = [&](const std::string& alternative = "") {
    Fix fix = add_target(unit, binary, platform);
    if (!alternative.empty()) fix.text += "; or " + alternative;
    return fix;
  };
  if (platform.jit.forced_by && unit.container != nullptr &&
      best_image(*unit.container, ImageKind::cubin, platform.gpu) != nullptr) {
    return Fix{"unset " + *platform.jit.forced_by, {}};
  }
  if (const Image* hidden = hidden_from(unit, platform)) {
    const bool would_load = hidden->toolkit_major <= platform.driver->major;
    return Fix{cat(would_load ? "build without --concat; or " : "", update_driver(choice)), {}};
  }
  switch (choice.cause) {
    case Cause::ptx_loads:
    case Cause::ptx_loads_if_cubin_does_not:
    case Cause::compiled_by_driver:
    case Cause::refused_by_driver:
    case Cause::no_image:
    case Cause::ptx_for_other_gpu:
    case Cause::empty_link:
    case Cause::left_out_of_link:
    case Cause::no_device_runtime:
    case Cause::cubin_may_fit:
    case Cause::tile_may_compile:
    case Cause::ptx_past_tables: return add();
    case Cause::jit_disabled: return add("unset " + *platform.jit.disabled_by);
    case Cause::ptx_too_new: return add(update_driver(choice));
    case Cause::zstd_too_new:
      return Fix{"build with --compress-mode=speed, which uses LZ4; or " + update_driver(choice),
                 {}};
    case Cause::toolkit_too_new:
    case Cause::runtime_too_new:
      return Fix{cat(update_driver(choice), "; or build with CUDA ", platform.driver->major), {}};
    case Cause::gpu_too_new:
    case Cause::family_on_old_driver: return Fix{update_driver(choice), {}};
    case Cause::gpu_dropped: {
      const CudaVersion last = *last_driver_for(platform.gpu);
      const std::string keep = cat("use a driver no newer than ", driver_name(last));
      return Fix{
          choice.needs > last ? cat("build with CUDA ", last, " or older, and ", keep) : keep, {}};
    }
    case Cause::empty_image:
      return Fix{cat("let the __CUDA_ARCH__ guard in its source admit ", choice.image->target), {}};
    default: return std::nullopt;
  }
}

}  // namespace cuprobe
