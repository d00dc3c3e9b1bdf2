// What a Binary holds, at a glance.
#pragma once

#include <cuprobe/binary.hpp>

namespace cuprobe {

/// Whether it has any device code, readable or not.
bool has_device_code(const Binary& binary);

}  // namespace cuprobe
