// What follows from each cause.
#include "compat/causes.hpp"

#include "arch/status.hpp"

namespace cuprobe {
namespace {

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
    CUPROBE_CAUSE(compiled_by_driver, jit, 0, none),
    CUPROBE_CAUSE(ptx_loads_if_cubin_does_not, jit, 0, none),
    CUPROBE_CAUSE(no_image, fails, status::NO_BINARY_FOR_GPU, none),
    CUPROBE_CAUSE(empty_image, fails, status::NOT_FOUND, none),
    CUPROBE_CAUSE(jit_disabled, fails, status::JIT_COMPILATION_DISABLED, setting),
    CUPROBE_CAUSE(ptx_too_new, fails, status::UNSUPPORTED_PTX_VERSION, too_old),
    CUPROBE_CAUSE(zstd_too_new, fails, status::INVALID_IMAGE, too_old),
    CUPROBE_CAUSE(toolkit_too_new, fails, 0, too_old),
    CUPROBE_CAUSE(runtime_too_new, fails, kInsufficientDriver, too_old),
    CUPROBE_CAUSE(gpu_too_new, fails, 0, too_old),
    CUPROBE_CAUSE(empty_link, fails, status::NOT_FOUND, none),
    CUPROBE_CAUSE(left_out_of_link, fails, status::NOT_FOUND, none),
    CUPROBE_CAUSE(no_device_runtime, fails, status::INVALID_SOURCE, none),
    CUPROBE_CAUSE(refused_by_driver, fails, 0, none),
    CUPROBE_CAUSE(cubin_may_fit, unknown, 0, none),
    CUPROBE_CAUSE(family_on_old_driver, unknown, 0, too_old),
    CUPROBE_CAUSE(ptx_past_tables, unknown, 0, too_old),
    CUPROBE_CAUSE(unknown_kind, unknown, 0, none),
    CUPROBE_CAUSE(not_linked_yet, unknown, 0, none),
    CUPROBE_CAUSE(unclear_link, unknown, 0, none),
    CUPROBE_CAUSE(unreadable, unknown, 0, none),
    CUPROBE_CAUSE(gpu_dropped, fails, status::NO_DEVICE, too_new),
    CUPROBE_CAUSE(concat_too_new, fails, status::NO_BINARY_FOR_GPU, too_old),
    CUPROBE_CAUSE(concat_may_load, unknown, 0, too_old),
    CUPROBE_CAUSE(tile_may_compile, unknown, 0, none),
    CUPROBE_CAUSE(ptx_for_other_gpu, fails, status::INVALID_PTX, none),
};
#undef CUPROBE_CAUSE

constexpr bool is_in_order() {
  for (std::size_t i = 0; i < std::size(kCauses); ++i) {
    if (static_cast<std::size_t>(kCauses[i].cause) != i) return false;
  }
  return true;
}
static_assert(is_in_order(), "a cause is the index of its row");

const CauseRow& row_of(Cause cause) {
  const auto index = static_cast<std::size_t>(cause);
  return kCauses[index < std::size(kCauses) ? index : static_cast<std::size_t>(Cause::unreadable)];
}

}  // namespace

const char* to_string(Cause cause) { return row_of(cause).id; }

Verdict outcome_of(Cause cause) { return row_of(cause).outcome; }

std::optional<int> cuda_error_of(Cause cause) {
  const int error = row_of(cause).cuda_error;
  if (error == 0) return std::nullopt;
  return error;
}

bool lies_with_driver(Cause cause) { return row_of(cause).driver != DriverPart::none; }

bool wants_newer_driver(Cause cause) { return row_of(cause).driver == DriverPart::too_old; }

bool loads(Cause cause) {
  return outcome_of(cause) == Verdict::native || outcome_of(cause) == Verdict::jit;
}

}  // namespace cuprobe
