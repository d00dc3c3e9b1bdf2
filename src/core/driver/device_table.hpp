// A device as an aligned table, as `cuprobe devices --full` prints it.
#pragma once

#include <string>

#include <cuprobe/device.hpp>

namespace cuprobe {

/// An aligned table of the whole record, in readable units.
std::string to_table(const Device& device);

}  // namespace cuprobe
