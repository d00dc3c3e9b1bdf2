// What every function of the C API is built from, in both libraries.
#pragma once

#include <exception>
#include <string>
#include <utility>

#include <cuprobe/common.h>
#include <cuprobe/export.h>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): a C name.
struct CUPROBE_HIDDEN cuprobe_options {
  // The default would name this library's runtime, not the caller's.
  cuprobe::ProbeOptions probe{"", cuprobe::kDefaultTimeout, nullptr};
  cuprobe::IsolatedOptions isolated;
};

namespace cuprobe::capi {

/// Thrown within a call, and turned into its status by guard().
struct CallFailure {
  cuprobe_status status;
  std::string message;
};

[[noreturn]] inline void refuse(std::string message,
                                cuprobe_status status = CUPROBE_INVALID_ARGUMENT) {
  throw CallFailure{status, std::move(message)};
}

/// Leaves `message` for cuprobe_last_error(), and returns `status`.
cuprobe_status set_last_error(cuprobe_status status, const char* message);

template <class Work>
cuprobe_status guard(Work work) {
  try {
    work();
    return CUPROBE_OK;
  } catch (const CallFailure& failure) {
    return set_last_error(failure.status, failure.message.c_str());
  } catch (const std::exception& error) {
    return set_last_error(CUPROBE_UNAVAILABLE, error.what());
  }
}

template <class T>
T* required(T* argument, const char* name) {
  if (argument == nullptr) refuse(std::string(name) + " is NULL");
  return argument;
}

template <class T>
T unwrap(Result<T> result) {
  if (result) return std::move(*result);
  static_assert(static_cast<int>(ErrorCode::unavailable) + 1 == CUPROBE_UNAVAILABLE);
  refuse(to_string(result.error()),
         static_cast<cuprobe_status>(static_cast<int>(result.error().code) + 1));
}

/// Stores what `make` returns, and null where it fails.
template <class T, class Make>
cuprobe_status produce(T** out, Make make) {
  return guard([&] {
    *required(out, "out") = nullptr;
    *out = make();
  });
}

inline cuprobe_options or_defaults(const cuprobe_options* options) {
  return options != nullptr ? *options : cuprobe_options();
}

/// 12040 for 12.4, as the driver gives it.
inline int number_of(CudaVersion version) { return version.major * 1000 + version.minor * 10; }

inline void refuse_flags_beyond(unsigned known, unsigned flags) {
  if ((flags & ~known) != 0) refuse("a flag is set that this version lacks");
}

}  // namespace cuprobe::capi
