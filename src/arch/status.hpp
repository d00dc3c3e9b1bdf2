#pragma once

#include <string>

namespace cuprobe {

/// A `CUresult`. The names are cuda.h's, without the prefix.
namespace status {
constexpr int SUCCESS = 0;  // NOLINT(readability-identifier-naming)
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a constant.
#define CUPROBE_STATUS(value, name, usual_cause) constexpr int name = value;
#include "arch/statuses.inc"
#undef CUPROBE_STATUS
}  // namespace status

/// "error 803 (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)".
std::string status_name(int code);
/// The same, with its usual cause.
std::string explain_status(int code);

}  // namespace cuprobe
