// Our own declarations of the Driver API, so that the library builds with no toolkit.
#pragma once

#include <array>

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

/// The rows of calls.inc.
enum class Call {
#define CUPROBE_CALL(member, ...) member,
#include "core/nvidia/calls.inc"
#undef CUPROBE_CALL
};

/// One function of libcuda, in this process or in a child. It tests false where the driver lacks
/// it. Unlike a `std::function` it is plain data, so an Api costs no code to copy or destroy.
template <class... Parameters>
struct EntryPoint {
  void* function = nullptr;  ///< Its address in the process that holds the driver.
  /// Where that is a child, `relay` has `child` make the call.
  int (*relay)(const EntryPoint& self, Parameters... values) = nullptr;
  void* child = nullptr;
  Call call{};

  explicit operator bool() const { return function != nullptr; }
  int operator()(Parameters... values) const {
    if (relay != nullptr) return relay(*this, values...);
    return reinterpret_cast<int (*)(Parameters...)>(function)(values...);
  }
};

struct Api {
#define CUPROBE_CALL(member, symbol, need, ...) EntryPoint<__VA_ARGS__> member;
#include "core/nvidia/calls.inc"
#undef CUPROBE_CALL
};

/// 12.4 for the 12040 that the driver and the runtime give.
constexpr CudaVersion cuda_version_from_number(int number) {
  return {number / 1000, number % 1000 / 10};
}

}  // namespace cuprobe
