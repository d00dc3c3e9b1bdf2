#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/runtime.h>

namespace cuprobe {

/// How long a child process may take, unless the caller says otherwise.
inline constexpr std::chrono::milliseconds kDefaultTimeout{20000};

/// How to reach the driver. The defaults suit nearly everyone.
struct ProbeOptions {
  /// A libcuda to use in place of the system's; else `CUPROBE_LIBCUDA`. Ignored under setuid.
  std::string driver_path;
  /// The deadline of a call that uses a child process.
  std::chrono::milliseconds timeout = kDefaultTimeout;
  /// Gives Device::runtime_version. Null where there is no CUDA runtime.
  cuprobe_runtime_query runtime = &cuprobe_linked_runtime;
};

/// The driver and every GPU. Calls `cuInit` in this process, after which a forked child cannot use
/// CUDA. Like every call here it is thread-safe, caches nothing and creates no context.
CUPROBE_API Machine probe(const ProbeOptions& options = {});

/// The same answer from a child process, so that a driver that hangs or crashes is a state and this
/// process stays uninitialised. A process that has already initialised CUDA is answered in place.
CUPROBE_API Machine probe_isolated(const ProbeOptions& options = {});

/// One GPU, in this process. An index at or past the count is an error.
CUPROBE_API Result<Device> query_device(int index, const ProbeOptions& options = {});

/// The GPU of the calling thread's context; device 0 where it has none.
CUPROBE_API Result<Device> current_device(const ProbeOptions& options = {});

/// The newest CUDA version that the driver supports. Loads libcuda but does not call `cuInit`.
CUPROBE_API Result<CudaVersion> driver_version(const ProbeOptions& options = {});

}  // namespace cuprobe
