// Repeats the driver's choice among a container's images.
#include "core/compat/selection.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

// What follows from each cause.

/// What the driver has to do with it.
enum class DriverPart { none, too_old, too_new, setting };

struct CauseRow {
  Cause cause;
  const char* id;
  Verdict outcome;
  int cuda_error;  ///< 0 where there is none, or it is not known.
  DriverPart driver;
};

/// The runtime's own cudaErrorInsufficientDriver, which the Driver API does not have.
constexpr int kInsufficientDriver = 35;

#define CUPROBE_CAUSE(id, outcome, cuda_error, driver) \
  { Cause::id, #id, Verdict::outcome, cuda_error, DriverPart::driver }
constexpr CauseRow kCauses[] = {
    CUPROBE_CAUSE(cubin_loads, native, 0, none),
    CUPROBE_CAUSE(loaded_by_driver, native, 0, none),
    CUPROBE_CAUSE(ptx_loads, jit, 0, none),
    CUPROBE_CAUSE(ptx_loads_if_cubin_does_not, jit, 0, none),
    CUPROBE_CAUSE(compiled_by_driver, jit, 0, none),
    CUPROBE_CAUSE(no_image, fails, status::NO_BINARY_FOR_GPU, none),
    CUPROBE_CAUSE(empty_image, fails, status::NOT_FOUND, none),
    CUPROBE_CAUSE(ptx_for_other_gpu, fails, status::INVALID_PTX, none),
    CUPROBE_CAUSE(empty_link, fails, status::NOT_FOUND, none),
    CUPROBE_CAUSE(left_out_of_link, fails, status::NOT_FOUND, none),
    CUPROBE_CAUSE(no_device_runtime, fails, status::INVALID_SOURCE, none),
    CUPROBE_CAUSE(refused_by_driver, fails, 0, none),
    CUPROBE_CAUSE(jit_disabled, fails, status::JIT_COMPILATION_DISABLED, setting),
    CUPROBE_CAUSE(ptx_too_new, fails, status::UNSUPPORTED_PTX_VERSION, too_old),
    CUPROBE_CAUSE(zstd_too_new, fails, status::INVALID_IMAGE, too_old),
    CUPROBE_CAUSE(concat_too_new, fails, status::NO_BINARY_FOR_GPU, too_old),
    CUPROBE_CAUSE(toolkit_too_new, fails, 0, too_old),
    CUPROBE_CAUSE(runtime_too_new, fails, kInsufficientDriver, too_old),
    CUPROBE_CAUSE(gpu_too_new, fails, 0, too_old),
    CUPROBE_CAUSE(gpu_dropped, fails, status::NO_DEVICE, too_new),
    CUPROBE_CAUSE(cubin_may_fit, unknown, 0, none),
    CUPROBE_CAUSE(concat_may_load, unknown, 0, too_old),
    CUPROBE_CAUSE(tile_may_compile, unknown, 0, none),
    CUPROBE_CAUSE(family_on_old_driver, unknown, 0, too_old),
    CUPROBE_CAUSE(ptx_past_tables, unknown, 0, too_old),
    CUPROBE_CAUSE(unknown_kind, unknown, 0, none),
    CUPROBE_CAUSE(not_linked_yet, unknown, 0, none),
    CUPROBE_CAUSE(unclear_link, unknown, 0, none),
    CUPROBE_CAUSE(unreadable, unknown, 0, none),
};
#undef CUPROBE_CAUSE

static_assert(is_indexed_by(kCauses, &CauseRow::cause));

const CauseRow& row_of(Cause cause) {
  const auto index = static_cast<std::size_t>(cause);
  return kCauses[index < std::size(kCauses) ? index : static_cast<std::size_t>(Cause::unreadable)];
}

/// A driver for CUDA 13.2 was seen to read `--concat`, and one for 13.0 to pass over it.
constexpr CudaVersion kFirstCudaWithConcat{13, 2};

/// From JetPack 7.2 on, Orin takes the ordinary packages for Arm, whose cubins are for sm_80.
bool takes_desktop_cubins(const Platform& platform) {
  return platform.gpu == Capability{8, 7} && platform.driver >= CudaVersion{13, 2};
}

/// Applies the rules on the driver's version to an image that fits. The last unmet one is told.
Choice try_image(const Image& image, const Platform& platform) {
  const bool is_ptx = image.target.kind == ImageKind::ptx;
  Choice choice{is_ptx ? Cause::ptx_loads : Cause::cubin_loads, &image};
  const auto require = [&](CudaVersion version, Cause otherwise) {
    choice.needs = std::max(choice.needs, version);
    if (platform.driver && *platform.driver < version) choice.cause = otherwise;
  };
  if (!is_ptx && image.target.suffix == Suffix::family) {
    require(kFirstCudaWithFamilies, Cause::family_on_old_driver);
  }
  if (image.ptx_version) {
    const bool tables_settle_it = platform.driver <= newest_known_cuda();
    const auto listed = first_cuda_for(*image.ptx_version);
    require(listed.value_or(kUnlistedDriver),
            listed || tables_settle_it ? Cause::ptx_too_new : Cause::ptx_past_tables);
  }
  if (image.compression == Compression::zstd && choice.cause != Cause::ptx_too_new) {
    require(kFirstCudaWithZstd, Cause::zstd_too_new);
  }
  if (!is_ptx && image.toolkit_major) {
    // Minor versions have been compatible with each other only since CUDA 11.
    const bool exact = *image.toolkit_major < 11 && image.toolkit;
    require(exact ? *image.toolkit : CudaVersion{*image.toolkit_major, 0}, Cause::toolkit_too_new);
  }
  if (image.compression == Compression::concat) {
    require(kFirstCudaWithConcat, Cause::concat_too_new);
  }
  if (fit(image.target, platform.gpu) == Fit::no) choice.cause = Cause::ptx_for_other_gpu;
  if (is_ptx && platform.jit.disabled_by) choice.cause = Cause::jit_disabled;
  if (loads(choice.cause) && !image.has_code) choice.cause = Cause::empty_image;
  return choice;
}

/// Tile IR is for Ampere and later. How far one image reaches among those is not known.
const Image* usable_tile_ir(const Container& container, const Platform& platform) {
  if (platform.gpu < Capability{8, 0}) return nullptr;
  if (platform.driver && *platform.driver <= kLastCudaWithoutNewKinds) return nullptr;
  return find_first(container.images, [](const Image& image) {
    return image.target.kind == ImageKind::tile && image.has_code;
  });
}

Choice choose_among(const Container& container, const Platform& platform, Sees sees) {
  const auto is_visible = [&](ImageKind kind) {
    return kind == ImageKind::ptx || (kind == ImageKind::cubin && !platform.jit.forced_by);
  };
  if (is_visible(ImageKind::cubin)) {
    const Image* cubin = best_image(container, ImageKind::cubin, platform.gpu, sees);
    if (cubin != nullptr) return try_image(*cubin, platform);
  }
  // There is no second try: where the best PTX fails, older PTX is not looked at.
  const Image* ptx = best_image(container, ImageKind::ptx, platform.gpu, sees);
  Choice choice = ptx != nullptr ? try_image(*ptx, platform) : Choice();

  const Image* doubtful = find_first(container.images, [&](const Image& image) {
    return is_visible(image.target.kind) && fit(image.target, platform.gpu) == Fit::maybe &&
           loads(try_image(image, platform).cause);
  });
  if (doubtful != nullptr && takes_desktop_cubins(platform)) return try_image(*doubtful, platform);
  if (loads(choice.cause)) {
    const bool may_be_native = doubtful != nullptr && doubtful->target.kind == ImageKind::cubin;
    if (may_be_native) choice.cause = Cause::ptx_loads_if_cubin_does_not;
    return choice;
  }
  if (doubtful != nullptr) {
    return {Cause::cubin_may_fit, doubtful, try_image(*doubtful, platform).needs};
  }
  if (const Image* tile = usable_tile_ir(container, platform)) {
    return {Cause::tile_may_compile, tile};
  }
  const Image* strange = find_first(container.images, [&](const Image& image) {
    const ImageKind kind = image.target.kind;
    return kind == ImageKind::unknown ||
           (kind == ImageKind::relocatable_ptx && fit(image.target, platform.gpu) != Fit::no);
  });
  return strange != nullptr ? Choice{Cause::unknown_kind, strange} : choice;
}

/// The driver chooses among the other images, and `hidden` explains what is lost by that.
Choice choose_without_concat(const Container& container, const Image& hidden,
                             const Platform& platform) {
  const CudaVersion needs = kFirstCudaWithConcat;
  Choice choice = choose_among(container, platform, Sees::all_but_concat);
  if (choice.cause == Cause::cubin_loads) return choice;
  choice.needs = std::max(choice.needs, needs);
  if (loads(choice.cause)) return choice;
  if (platform.driver > kLastCudaWithoutNewKinds) return {Cause::concat_may_load, &hidden, needs};
  if (choice.cause == Cause::no_image) return {Cause::concat_too_new, &hidden, needs};
  // The first driver that sees the cubin no longer turns to the image that it refuses.
  choice.needs = needs;
  return choice;
}

}  // namespace

const char* to_string(Cause cause) { return row_of(cause).id; }

Verdict outcome_of(Cause cause) { return row_of(cause).outcome; }

std::optional<int> cuda_error_of(Cause cause) {
  const int error = row_of(cause).cuda_error;
  return error != 0 ? std::optional(error) : std::nullopt;
}

bool lies_with_driver(Cause cause) { return row_of(cause).driver != DriverPart::none; }

bool wants_newer_driver(Cause cause) { return row_of(cause).driver == DriverPart::too_old; }

bool loads(Cause cause) {
  return outcome_of(cause) == Verdict::native || outcome_of(cause) == Verdict::jit;
}

bool is_thor(Capability capability) {
  return capability == Capability{10, 1} || capability == Capability{11, 0};
}

Fit fit(const Target& target, Capability gpu) {
  const Capability built = target.capability;
  if (built == gpu) return Fit::yes;
  const bool portable = target.kind != ImageKind::cubin && target.suffix == Suffix::none;
  if (portable && built < gpu) return Fit::yes;
  if (is_thor(built) && is_thor(gpu)) return Fit::maybe;
  if (built.major != gpu.major || built > gpu || target.suffix >= Suffix::architecture) {
    return Fit::no;
  }
  const auto is_tegra = [](Capability capability) {
    const ArchitectureRow* row = find_architecture(capability);
    return row != nullptr && row->tegra;
  };
  if (!is_tegra(built) && !is_tegra(gpu)) return Fit::yes;
  return target.suffix == Suffix::family ? Fit::no : Fit::maybe;
}

const Image* best_image(const Container& container, ImageKind kind, Capability gpu, Sees sees) {
  const Image* best = nullptr;
  for (const Image& image : container.images) {
    Target listed = image.target;
    if (listed.suffix == Suffix::architecture_in_text) listed.suffix = Suffix::none;
    if (listed.kind != kind || fit(listed, gpu) != Fit::yes) continue;
    if (sees == Sees::all_but_concat && image.compression == Compression::concat) continue;
    if (best == nullptr || best->target < image.target) best = &image;
  }
  return best;
}

const Image* hidden_by_concat(const Container& container, const Platform& platform) {
  if (platform.jit.forced_by || !platform.driver) return nullptr;
  const Image* cubin = best_image(container, ImageKind::cubin, platform.gpu);
  if (cubin == nullptr || cubin->compression != Compression::concat) return nullptr;
  return *platform.driver < kFirstCudaWithConcat ? cubin : nullptr;
}

Choice choose(const Container& container, const Platform& platform) {
  if (const Image* hidden = hidden_by_concat(container, platform)) {
    return choose_without_concat(container, *hidden, platform);
  }
  return choose_among(container, platform, Sees::all);
}

}  // namespace cuprobe
