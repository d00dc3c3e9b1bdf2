// Starts the driver in this process, and lists its devices.
#include "core/driver/probe.hpp"

#include <utility>

#include <cuprobe/device.hpp>
#include <cuprobe/driver_api.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/runtime.h>
#include <cuprobe/version.hpp>

#include "core/base/log.hpp"
#include "core/base/platform.hpp"
#include "core/base/text.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/read_device.hpp"
#include "core/nvidia/api.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

Result<Device> only_device(Machine machine) {
  if (machine.devices.empty()) return Error{ErrorCode::unavailable, "", machine.driver.reason};
  return std::move(machine.devices[0]);
}

/// The index of the calling thread's device. A handle need not equal its index.
int current_index(Libcuda& libcuda) {
  const Api& api = libcuda.api;
  if (!libcuda.ready() || !api.context_device) return 0;
  int current = 0;
  const int code = api.context_device(&current);
  if (code == status::INVALID_CONTEXT || code == status::CONTEXT_IS_DESTROYED) return 0;
  for (int index = 0; code == status::SUCCESS && index < libcuda.device_count; ++index) {
    if (int handle = 0; api.device(&handle, index) == status::SUCCESS && handle == current) {
      return index;
    }
  }
  libcuda.give_up("cuCtxGetDevice", code != status::SUCCESS ? code : status::INVALID_DEVICE);
  return 0;
}

Machine read_range(const Libcuda& libcuda, int first, int end, Detail detail = Detail::all) {
  Machine machine{libcuda.driver, {}};
  if (!libcuda.ready()) return machine;
  for (int index = first; index < end; ++index) {
    if (auto device = read_device(libcuda.api, index, libcuda.device_count, detail)) {
      device->driver_version = libcuda.driver.version;
      machine.devices.push_back(std::move(*device));
    } else {  // One card that has fallen off the bus must not hide the others.
      log::warning(device.error().cause);
      machine.driver.reason = device.error().cause;
    }
  }
  if (machine.devices.empty()) machine.driver.state = DriverState::init_failed;
  return machine;
}

}  // namespace

void initialise(Libcuda& libcuda) {
  if (!libcuda.ready()) return;
  const Api& api = libcuda.api;
  int count = 0;
  if (const int code = api.init(0); code != status::SUCCESS) {
    libcuda.give_up("cuInit", code);
  } else if (const int counted = api.device_count(&count); counted != status::SUCCESS) {
    libcuda.give_up("cuDeviceGetCount", counted);
  } else if (count <= 0) {
    libcuda.driver.state = DriverState::no_devices;
    libcuda.driver.reason = "the driver reports no GPU";
    log::info(libcuda.driver.reason);
  }
  if (!libcuda.ready()) return;
  if (int mode = 0; api.loading_mode && api.loading_mode(&mode) == status::SUCCESS) {
    if (mode == kEagerLoading) libcuda.driver.module_loading = ModuleLoading::eager;
    if (mode == kLazyLoading) libcuda.driver.module_loading = ModuleLoading::lazy;
  }
  log::info("the driver is ready, with ", count_of(count, "device"));
  libcuda.device_count = count;
}

Libcuda start_driver(const ProbeOptions& options) {
  Libcuda libcuda = load_libcuda(options.driver_path);
  initialise(libcuda);
  return libcuda;
}

Machine read_machine(const Libcuda& libcuda) {
  return read_range(libcuda, 0, libcuda.device_count);
}

void add_runtime_version(Machine& machine, cuprobe_runtime_query runtime, CuInit in_this_process) {
  if (runtime == nullptr || machine.devices.empty()) return;
  if constexpr (kIsLinux) {
    // The linker binds by name, and a host that loads the runtime itself may so name a variable.
    if (!is_code(reinterpret_cast<const void*>(runtime))) return;
  }
  int version = in_this_process == CuInit::allowed ? 0 : CUPROBE_RUNTIME_WITHOUT_CUINIT;
  if (runtime(&version) != 0 || version <= 0) return;
  for (Device& device : machine.devices) device.runtime_version = cuda_version_from_number(version);
}

Machine probe_current(const ProbeOptions& options, Detail detail) {
  Libcuda libcuda = start_driver(options);
  const int index = current_index(libcuda);
  Machine machine = read_range(libcuda, index, index + 1, detail);
  add_runtime_version(machine, options.runtime, CuInit::allowed);
  return machine;
}

Machine probe(const ProbeOptions& options) {
  Machine machine = read_machine(start_driver(options));
  add_runtime_version(machine, options.runtime, CuInit::allowed);
  return machine;
}

Result<Device> query_device(int index, const ProbeOptions& options) {
  const Libcuda libcuda = start_driver(options);
  const int count = libcuda.device_count;
  if (libcuda.ready() && (index < 0 || index >= count)) {
    return Error{ErrorCode::invalid_argument, "",
                 cat("there is no device ", index, ": the driver has ", count_of(count, "device"))};
  }
  if (!libcuda.ready()) return only_device({libcuda.driver, {}});
  Machine machine = read_range(libcuda, index, index + 1);
  add_runtime_version(machine, options.runtime, CuInit::allowed);
  return only_device(std::move(machine));
}

Result<Device> current_device(const ProbeOptions& options) {
  return only_device(probe_current(options, Detail::all));
}

Result<DriverApi> open_driver(const ProbeOptions& options) {
  const Libcuda libcuda = start_driver(options);
  if (!libcuda.ready()) return Error{ErrorCode::unavailable, "", libcuda.driver.reason};
  return DriverApi{libcuda.driver, libcuda.handle};
}

void* DriverApi::symbol(const char* name) const {
  return library != nullptr && name != nullptr ? SharedLibrary{library, ""}.symbol(name) : nullptr;
}

Result<CudaVersion> driver_version(const ProbeOptions& options) {
  const Libcuda libcuda = load_libcuda(options.driver_path);
  if (libcuda.driver.version) return *libcuda.driver.version;
  return Error{ErrorCode::unavailable, "",
               libcuda.ready() ? "the driver does not give its version" : libcuda.driver.reason};
}

}  // namespace cuprobe
