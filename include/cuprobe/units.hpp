/// A verdict for each unit: each container with code, which is usually one source file's kernels.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <cuprobe/reserved.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// Why a unit ends as it does. Later releases add causes at the end, so ask outcome_of() rather
/// than compare them.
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
  unclear_link,  ///< Nothing shows whether the device link that loads holds it.
  unreadable,
  gpu_dropped,     ///< The driver is newer than the last one that supports the GPU.
  concat_too_new,  ///< The cubin that fits was built with `--concat`, and the driver cannot see it.
  concat_may_load,    ///< The same, on a driver that may or may not.
  tile_may_compile,   ///< Only Tile IR is left, which the driver may compile.
  ptx_for_other_gpu,  ///< The driver picks PTX by its header, and its text is for another GPU.
};

/// The enumerator's name: a stable id, as in JSON.
CUPROBE_API const char* to_string(Cause cause);
/// `native`, `jit`, `fails` or `unknown`.
CUPROBE_API Verdict outcome_of(Cause cause);
/// The error that a program sees, where that is known.
CUPROBE_API std::optional<int> cuda_error_of(Cause cause);
/// Whether the code fits the GPU, and the driver or its settings stand in the way.
CUPROBE_API bool lies_with_driver(Cause cause);

/// One unit on one platform.
struct UnitVerdict {
  /// Its index in Binary::containers. Empty for code that cannot be read.
  std::optional<std::size_t> container;
  /// The index in that container of the image that decides. Empty where none of its own does.
  std::optional<std::size_t> image;
  Verdict verdict = Verdict::unknown;
  Cause cause = Cause::unreadable;
  bool general = false;  ///< The file is of no use without it: it is not for other GPUs.
  Reserved reserved{};
};

/// An Assessment, and the units that it sums up.
struct DetailedAssessment {
  Assessment assessment;
  std::optional<Cause> cause;  ///< The one that the reason tells. Empty without device code.
  std::vector<UnitVerdict> units;
  Reserved reserved{};
};

/// assess(), unit by unit.
CUPROBE_API DetailedAssessment assess_units(const Binary& binary, const Platform& platform,
                                            const Policy& policy = {});

}  // namespace cuprobe
