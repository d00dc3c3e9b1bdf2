// Makes a Fleet of the GPUs that were named, saved or probed.
#pragma once

#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/version.hpp>

#include "tool/facts/fleet.hpp"

namespace cuprobe {

std::vector<CudaVersion> drivers_of(const CheckOptions& options);

/// From the GPUs and machines that were named. Never loads libcuda.
Fleet named_fleet(const CheckOptions& options);

/// Adds a machine's GPUs, with its own driver unless `drivers` has some.
void add_machine(const Machine& machine, const MachineSource& source,
                 const std::vector<CudaVersion>& drivers, Fleet& fleet);

}  // namespace cuprobe
