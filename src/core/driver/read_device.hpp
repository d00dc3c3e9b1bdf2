// Asks the driver about one GPU.
#pragma once

#include <cuprobe/device.hpp>
#include <cuprobe/result.hpp>

#include "core/nvidia/api.hpp"

namespace cuprobe {

/// Some attributes are slow to read, such as the core clock.
enum class Detail {
  all,
  line,  ///< Only the attributes that to_string() shows.
};

/// `count` is the number of devices. It is an error where the driver has no handle for this one.
Result<Device> read_device(const Api& api, int index, int count, Detail detail);

}  // namespace cuprobe
