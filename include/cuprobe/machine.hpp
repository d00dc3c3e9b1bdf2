/// A driver and its GPUs, as plain records.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/device.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// How far a probe got. Having no GPU is a state, not an error.
enum class DriverState {
  ready,
  not_installed,
  unloadable,  ///< A libcuda is there, but is empty, for another processor, or lacks a symbol.
  stub,        ///< The toolkit's link-time stand-in was loaded.
  no_devices,
  init_failed,  ///< See Driver::cuda_error.
  timed_out,    ///< Only from probe_isolated().
  crashed,      ///< Only from probe_isolated().
};

/// When the driver loads device code, and so when a JIT or a missing image is felt.
enum class ModuleLoading {
  eager,  ///< When CUDA starts.
  lazy,   ///< At a kernel's first launch.
};

/// How libcuda was found.
enum class DriverSource {
  explicit_path,  ///< ProbeOptions::driver_path or `CUPROBE_LIBCUDA`.
  loader,         ///< Already loaded, or found by the system loader: what the program will get.
  known_place,    ///< Only our own search found it, so the program's loader may miss it.
};

/// The enumerators' names, as in JSON.
CUPROBE_API const char* to_string(DriverState state);
CUPROBE_API const char* to_string(ModuleLoading loading);
CUPROBE_API const char* to_string(DriverSource source);

/// The CUDA driver as a probe found it.
struct Driver {
  DriverState state = DriverState::not_installed;
  std::string reason;  ///< Why it is not ready, or what to know although it is. May be empty.
  std::optional<CudaVersion> version;
  std::optional<std::string> path;
  std::optional<DriverSource> source;
  std::optional<ModuleLoading> module_loading;
  std::optional<int> cuda_error;  ///< The `CUresult` of the call that failed.
};

/// A driver and its GPUs. The shape is the same on every host.
struct Machine {
  Driver driver;
  std::vector<Device> devices;
};

/// One line: the driver's version, or why there is no GPU.
CUPROBE_API std::string to_string(const Driver& driver);
CUPROBE_API std::ostream& operator<<(std::ostream& out, const Driver& driver);
/// A line for each device, or the driver's line where there is none.
CUPROBE_API std::ostream& operator<<(std::ostream& out, const Machine& machine);

}  // namespace cuprobe
