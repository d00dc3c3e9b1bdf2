// Our own declarations of the Driver API, so that the library builds with no toolkit.
#pragma once

#include <array>
#include <cstddef>

#include <cuprobe/version.hpp>

#include "arch/status.hpp"

namespace cuprobe {

using Uuid = std::array<char, 16>;

/// The numbers of `CUdevice_attribute`, under cuda.h's names without the prefix.
enum class Attribute {
#define CUPROBE_ATTRIBUTE(id, name) name = (id),
#include "driver/attributes.inc"
#undef CUPROBE_ATTRIBUTE
};

constexpr int kEagerLoading = 1;
constexpr int kLazyLoading = 2;

/// libcuda's entry points. An optional one is null where the driver lacks it.
struct Api {
#define CUPROBE_CALL(member, symbol, need, ...) int (*member)(__VA_ARGS__) = nullptr;
#include "driver/calls.inc"
#undef CUPROBE_CALL
};

/// 12.4 for the 12040 that the driver and the runtime give.
constexpr CudaVersion cuda_version_from_number(int number) {
  return {number / 1000, number % 1000 / 10};
}

}  // namespace cuprobe
