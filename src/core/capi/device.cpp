// The calls of <cuprobe/device.h>.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include <cuprobe/device.h>
#include <cuprobe/device.hpp>
#include <cuprobe/driver_api.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/text.hpp>

#include "core/base/text.hpp"
#include "core/capi/call.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/probe.hpp"

namespace cuprobe::capi {
namespace {

constexpr int kNotKnown = -1;

cuprobe_device_info info_of(const Device& device) {
  const std::optional<Capability>& capability = device.compute_capability;
  cuprobe_device_info info{};
  info.index = device.index;
  info.sm = capability ? capability->major * 10 + capability->minor : kNotKnown;
  info.sm_count = device.sm_count.value_or(kNotKnown);
  info.core_clock_khz = device.core_clock_khz.value_or(kNotKnown);
  info.memory_clock_khz = device.memory_clock_khz.value_or(kNotKnown);
  info.memory_bus_width_bits = device.memory_bus_width_bits.value_or(kNotKnown);
  info.driver_version = device.driver_version ? number_of(*device.driver_version) : kNotKnown;
  info.runtime_version = device.runtime_version ? number_of(*device.runtime_version) : kNotKnown;
  info.total_memory_bytes =
      device.total_memory_bytes ? static_cast<std::int64_t>(*device.total_memory_bytes) : kNotKnown;
  info.peak_bandwidth_gbs = device.peak_bandwidth_gbs.value_or(kNotKnown);
  device.name.copy(info.name, sizeof info.name - 1);
  device.uuid.value_or("").copy(info.uuid, sizeof info.uuid - 1);
  return info;
}

void fill_device_info(int index, const ProbeOptions& options, cuprobe_device_info& out) {
  // A caller's struct may be from a release with fewer members, or with more.
  const std::size_t size = out.size;
  if (size < offsetof(cuprobe_device_info, sm)) refuse("set the size to the struct's sizeof");
  cuprobe_device_info info =
      info_of(unwrap(index == -1 ? current_device(options) : query_device(index, options)));
  info.size = size;
  std::memcpy(&out, &info, std::min(size, sizeof info));
}

/// A driver that has no GPU still has its functions, such as those that name its errors.
void* find_driver_symbol(const char* name, const ProbeOptions& options) {
  const Libcuda libcuda = start_driver(options);
  if (libcuda.handle == nullptr || libcuda.driver.state == DriverState::stub) {
    refuse(printable(libcuda.driver.reason), CUPROBE_UNAVAILABLE);
  }
  void* const address = DriverApi{libcuda.driver, libcuda.handle}.symbol(name);
  if (address == nullptr) refuse(cat("the driver lacks ", printable(name)), CUPROBE_UNAVAILABLE);
  return address;
}

}  // namespace
}  // namespace cuprobe::capi

cuprobe_status cuprobe_device_count(const cuprobe_options* options, int* out) {
  using namespace cuprobe::capi;
  return guard([&] {
    *required(out, "out") = cuprobe::start_driver(or_defaults(options).probe).device_count;
  });
}

cuprobe_status cuprobe_get_device_info(int index, const cuprobe_options* options,
                                       cuprobe_device_info* out) {
  using namespace cuprobe::capi;
  return guard([&] { fill_device_info(index, or_defaults(options).probe, *required(out, "out")); });
}

void* cuprobe_driver_symbol(const char* name, const cuprobe_options* options) {
  using namespace cuprobe::capi;
  void* address = nullptr;
  guard([&] {
    address = find_driver_symbol(required(name, "the name"), or_defaults(options).probe);
  });
  return address;
}
