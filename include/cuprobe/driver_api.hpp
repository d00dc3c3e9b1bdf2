/// Any call of the CUDA Driver API, with no link to libcuda.
#pragma once

#include <cuprobe/export.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>

namespace cuprobe {

/// A libcuda in which `cuInit` has succeeded. It is never unloaded, so copies and the addresses
/// that it gives stay valid.
struct DriverApi {
  Driver driver;
  void* library = nullptr;  ///< The system loader's handle.

  /// A function by its exported name, such as "cuMemAlloc_v2". Null where this driver lacks it.
  CUPROBE_API void* symbol(const char* name) const;
};

/// Loads libcuda and calls `cuInit` in this process. Where no GPU is usable, the error says why.
CUPROBE_API Result<DriverApi> open_driver(const ProbeOptions& options = {});

namespace detail {

/// The first argument only gives the type.
template <class Status, class... Parameters>
auto typed_call(Status (* /*declared*/)(Parameters...), void* address) {
  using Call = Status (*)(Parameters...);
  const Call not_found = [](Parameters...) { return Status::CUDA_ERROR_NOT_FOUND; };
  return address != nullptr ? reinterpret_cast<Call>(address) : not_found;
}

}  // namespace detail
}  // namespace cuprobe

/// A pointer to a function of `cuda.h`, with the type and the version that your `cuda.h` gives it:
/// `CUPROBE_DRIVER_CALL(api, cuMemAlloc)(&memory, 64)`. If the driver lacks the function, the call
/// gives `CUDA_ERROR_NOT_FOUND`.
#define CUPROBE_DRIVER_CALL(api, name) CUPROBE_DRIVER_CALL_AFTER_RENAMING(api, name)
#define CUPROBE_DRIVER_CALL_AFTER_RENAMING(api, name) \
  ::cuprobe::detail::typed_call(decltype (&::name)(), (api).symbol(#name))
