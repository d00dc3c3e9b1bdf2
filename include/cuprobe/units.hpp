/// A verdict for each unit: each container with code, which is usually one source file's kernels.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// Why a unit ends as it does. Those that end in "by_driver" come only from ask_driver().
enum class Cause {
  // It loads natively.
  cubin_loads,
  loaded_by_driver,

  // It loads through a JIT.
  ptx_loads,
  ptx_loads_if_cubin_does_not,  ///< A cubin that may fit lies beside it.
  compiled_by_driver,

  // It fails because of how it was built.
  no_image,
  empty_image,        ///< The image that the driver prefers was compiled to nothing.
  ptx_for_other_gpu,  ///< The driver picks PTX by its header, and its text is for another GPU.
  empty_link,         ///< A linked cubin fits, and holds nothing.
  left_out_of_link,
  no_device_runtime,  ///< A link at load time needs libcudadevrt, and none of its images fits.
  refused_by_driver,

  // It fails because of the driver's version or its settings.
  jit_disabled,
  ptx_too_new,
  zstd_too_new,
  concat_too_new,  ///< The cubin that fits was built with `--concat`, and the driver cannot see it.
  toolkit_too_new,
  runtime_too_new,
  gpu_too_new,
  gpu_dropped,  ///< The driver is newer than the last one that supports the GPU.

  // The bytes or the rules do not settle it.
  cubin_may_fit,
  concat_may_load,   ///< The cubin that fits was built with `--concat`, which the driver may read.
  tile_may_compile,  ///< Only Tile IR is left, which the driver may compile.
  family_on_old_driver,
  ptx_past_tables,
  unknown_kind,
  not_linked_yet,
  unclear_link,  ///< Nothing shows whether the device link that loads holds it.
  unreadable,
};

/// The enumerator's name: a stable id, as in JSON.
CUPROBE_API const char* to_string(Cause cause);

/// One unit on one platform.
struct UnitVerdict {
  /// Its index in Binary::containers. Empty for code that cannot be read.
  std::optional<std::size_t> container;
  /// The index in that container of the image that decides. Empty where none of its own does.
  std::optional<std::size_t> image;
  Verdict verdict = Verdict::unknown;
  Cause cause = Cause::unreadable;
  bool general = false;  ///< The file is of no use without it: it is not for other GPUs.
};

/// An Assessment, and the units that it sums up.
struct DetailedAssessment {
  Assessment assessment;
  std::optional<Cause> cause;  ///< The one that the reason tells. Empty without device code.
  std::vector<UnitVerdict> units;
};

/// assess(), unit by unit.
CUPROBE_API DetailedAssessment assess_units(const Binary& binary, const Platform& platform,
                                            const Policy& policy = {});

}  // namespace cuprobe
