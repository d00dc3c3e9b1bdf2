/// Asks the driver about this machine's GPUs, in this process or in a child.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/device.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/flag.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/runtime.h>
#include <cuprobe/version.hpp>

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
  cuprobe_runtime_query runtime = cuprobe_default_runtime();
};

/// The driver and every GPU. Calls `cuInit` in this process, after which a forked child cannot use
/// CUDA. Like every call here it is thread-safe, caches nothing and creates no context.
CUPROBE_API Machine probe(const ProbeOptions& options = {});

/// What the child process does besides probing.
struct IsolatedOptions {
  /// Creates a context on each GPU in turn, which takes a few tenths of a second each.
  bool try_contexts = false;
};

/// What came of creating a context on one GPU.
struct ContextTrial {
  int index = 0;                                   ///< As in Device.
  Flag created;                                    ///< Empty where the driver gave no answer.
  std::optional<std::uint64_t> free_memory_bytes;  ///< With that context in place.
  std::optional<int> cuda_error;                   ///< The `CUresult` of the call that failed.
  std::string reason;                              ///< Why there is no context, or no figure.
  bool lost_the_driver = false;                    ///< It hung or crashed in this attempt.
};

/// A machine, and what else was asked for.
struct IsolatedProbe {
  Machine machine;
  std::vector<ContextTrial> contexts;  ///< One for each device, with `try_contexts`.
};

#ifndef CUPROBE_PROBE_ONLY
/// The answer of probe(), from a child process, so that a driver that hangs or crashes is a state
/// and this process stays uninitialised. It returns by the deadline whatever other threads do.
CUPROBE_API Machine probe_isolated(const ProbeOptions& options = {});

/// The same, and more. Contexts are created only in the child.
CUPROBE_API IsolatedProbe probe_isolated(const ProbeOptions& options, const IsolatedOptions& more);
#endif

/// One GPU, in this process. An index at or past the count is an error.
CUPROBE_API Result<Device> query_device(int index, const ProbeOptions& options = {});

/// The GPU of the calling thread's context; device 0 where it has none.
CUPROBE_API Result<Device> current_device(const ProbeOptions& options = {});

/// The newest CUDA version that the driver supports. Loads libcuda but does not call `cuInit`.
CUPROBE_API Result<CudaVersion> driver_version(const ProbeOptions& options = {});

/// The release of a driver that was probed on this machine, as nvidia-smi prints it: "580.178.04".
/// Empty where neither libcuda's file name nor the kernel module gives it.
CUPROBE_API std::optional<std::string> installed_release(const Driver& driver);

/// Whether `cuInit` has succeeded in this process, so that a fork of it cannot use CUDA. It loads
/// nothing.
CUPROBE_API bool is_cuda_initialised(const ProbeOptions& options = {});

}  // namespace cuprobe
