// What a Binary holds, at a glance.
#pragma once

#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/target.hpp>

namespace cuprobe {

/// Adds a summary's cubins, PTX and LTO IR to a sorted list of targets.
void add_targets(const Summary& summary, std::vector<Target>& targets);

/// Whether it has any device code, readable or not.
bool has_device_code(const Binary& binary);

}  // namespace cuprobe
