// Our own declarations of the Driver API, so that the library builds with no toolkit.
#pragma once

#include <array>
#include <functional>

#include <cuprobe/version.hpp>

namespace cuprobe {

using Uuid = std::array<char, 16>;

/// The size of every `char*` buffer that a call is given.
constexpr int kTextBytes = 256;

/// The numbers of `CUdevice_attribute`, under cuda.h's names without the prefix.
enum class Attribute {
#define CUPROBE_ATTRIBUTE(id, name) name = (id),
#include "core/nvidia/attributes.inc"
#undef CUPROBE_ATTRIBUTE
};

constexpr int kEagerLoading = 1;
constexpr int kLazyLoading = 2;

/// libcuda's entry points, in this process or a child. One that the driver lacks is null.
struct Api {
#define CUPROBE_CALL(member, symbol, need, ...) std::function<int(__VA_ARGS__)> member;
#include "core/nvidia/calls.inc"
#undef CUPROBE_CALL
};

/// 12.4 for the 12040 that the driver and the runtime give.
constexpr CudaVersion cuda_version_from_number(int number) {
  return {number / 1000, number % 1000 / 10};
}

}  // namespace cuprobe
