/// Any call of the CUDA Driver API, with no link to libcuda.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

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

/// The function at `address`, or one that says that the driver lacks it.
template <class Returned, class... Parameters>
auto call_at(void* address) {
  using Call = Returned (*)(Parameters...);
  const Call not_found = [](Parameters...) { return Returned::CUDA_ERROR_NOT_FOUND; };
  return address != nullptr ? reinterpret_cast<Call>(address) : not_found;
}

/// The first argument only gives the type.
template <class Returned, class... Parameters>
auto typed_call(Returned (* /*declared*/)(Parameters...), const DriverApi& api, const char* name) {
  return call_at<Returned, Parameters...>(api.symbol(name));
}

/// For cuGetProcAddress. With a default stream for each thread, `cuda.h` renames it to an inline
/// function that no driver exports, and that adds a flag. This does what that function does.
template <class Returned, class Flags, class... Rest>
auto typed_call(Returned (*declared)(const char*, void**, int, Flags, Rest...),
                const DriverApi& api, const char* name) -> decltype(declared) {
  const std::string_view renamed = name;
  const std::string exported(renamed.substr(0, renamed.find("_ptsz")));
  const auto call =
      call_at<Returned, const char*, void**, int, Flags, Rest...>(api.symbol(exported.c_str()));
  if (exported == renamed) return call;

  static std::atomic<decltype(declared)> latest;  // A plain pointer can capture nothing.
  latest = call;
  return [](const char* symbol, void** found, int version, Flags flags, Rest... rest) {
    constexpr Flags kLegacyStream = 1, kPerThreadStream = 2;
    if ((flags & kLegacyStream) == 0) flags |= kPerThreadStream;
    return latest.load()(symbol, found, version, flags, rest...);
  };
}

}  // namespace detail
}  // namespace cuprobe

/// A pointer to a function of `cuda.h`, with the type and the version that your `cuda.h` gives it:
/// `CUPROBE_DRIVER_CALL(api, cuMemAlloc)(&memory, 64)`. If the driver lacks the function, the call
/// gives `CUDA_ERROR_NOT_FOUND`.
#define CUPROBE_DRIVER_CALL(api, name) CUPROBE_DRIVER_CALL_AFTER_RENAMING(api, name)
#define CUPROBE_DRIVER_CALL_AFTER_RENAMING(api, name) \
  ::cuprobe::detail::typed_call(decltype (&::name)(), (api), #name)
