// Devices, drivers and machines as single lines.
#include <cmath>
#include <ostream>
#include <string>

#include <cuprobe/device.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/text.hpp>

#include "core/base/text.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {

const char* to_string(ComputeMode mode) {
  return name_of(mode, "shared", "exclusive_thread", "prohibited", "exclusive_process");
}

const char* to_string(DriverState state) {
  return name_of(state, "ready", "not_installed", "unloadable", "stub", "no_devices", "init_failed",
                 "timed_out", "crashed");
}

const char* to_string(ModuleLoading loading) { return name_of(loading, "eager", "lazy"); }

const char* to_string(DriverSource source) {
  return name_of(source, "explicit_path", "loader", "known_place");
}

std::string to_string(const Device& device) {
  std::string out =
      cat(device.name.empty() ? "Unnamed GPU" : printable(device.name), " (device ", device.index);
  if (device.compute_capability) out += ", " + sm_name(*device.compute_capability);
  if (device.sm_count) out += cat(", ", *device.sm_count, " SMs");
  if (device.total_memory_bytes) out += ", " + format_bytes(*device.total_memory_bytes);
  if (const auto peak = device.peak_bandwidth_gbs) {
    out += cat(", ~", std::llround(*peak), " GB/s peak");
  }
  if (device.driver_version) out += cat(", driver ", *device.driver_version);
  if (device.runtime_version) out += cat(", runtime ", *device.runtime_version);
  return out + ')';
}

std::string to_string(const Driver& driver) {
  const std::string reason = printable(driver.reason);
  if (driver.state != DriverState::ready) {
    return cat("No CUDA GPU (", driver.state, ')', reason.empty() ? "" : ": " + reason);
  }
  return cat("CUDA driver", driver.version ? cat(' ', *driver.version) : "",
             reason.empty() ? "" : " (" + reason + ')');
}

std::ostream& operator<<(std::ostream& out, const Device& device) {
  return out << to_string(device);
}

std::ostream& operator<<(std::ostream& out, const Driver& driver) {
  return out << to_string(driver);
}

std::ostream& operator<<(std::ostream& out, const Machine& machine) {
  return out << (machine.devices.empty() ? to_string(machine.driver) : join(machine.devices, "\n"));
}

}  // namespace cuprobe
