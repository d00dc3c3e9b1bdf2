// The driver's choice within one container.
#pragma once

#include <optional>

#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// Why a unit ends as it does. Each cause has one outcome and one error code; see outcome_of().
enum class Cause {
  cubin_loads,
  loaded_by_driver,  ///< From ask_driver(), as are the other causes that name the driver.
  ptx_loads,
  compiled_by_driver,
  ptx_loads_if_cubin_does_not,  ///< A cubin that may fit lies beside it.

  no_image,
  empty_image,  ///< The image that the driver prefers was compiled to nothing.
  jit_disabled,
  ptx_too_new,
  zstd_too_new,
  toolkit_too_new,
  runtime_too_new,
  gpu_too_new,
  empty_link,  ///< A linked cubin fits, and holds nothing.
  left_out_of_link,
  no_device_runtime,  ///< A link at load time needs libcudadevrt, and none of its images fits.
  refused_by_driver,

  cubin_may_fit,
  family_on_old_driver,
  ptx_past_tables,
  unknown_kind,
  not_linked_yet,
  unclear_link,  ///< Several device links could hold it, and they end differently.
  unreadable,
};

/// `native`, `jit`, `fails` or `unknown`.
Verdict outcome_of(Cause cause);
inline bool loads(Cause cause) { return cause <= Cause::ptx_loads_if_cubin_does_not; }
/// Whether a newer driver is what it lacks.
bool wants_newer_driver(Cause cause);
/// What a program sees, where that is known.
std::optional<int> cuda_error_of(Cause cause);

/// Stands for a driver that is newer than our tables.
constexpr CudaVersion kUnlistedDriver{999, 0};

struct Choice {
  Cause cause = Cause::no_image;
  const Image* image = nullptr;  ///< The one that decides, if one does.
  CudaVersion needs{};           ///< The oldest driver that takes `image`.
};

Choice choose(const Container& container, const Platform& platform);

/// The image of one kind that the driver prefers among those that certainly fit, or null.
const Image* best_image(const Container& container, ImageKind kind, Capability gpu);

}  // namespace cuprobe
