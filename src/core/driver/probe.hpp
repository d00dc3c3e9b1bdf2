// The steps of a probe, for those who take them in a child process.
#pragma once

#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/runtime.h>

#include "core/driver/libcuda.hpp"
#include "core/driver/read_device.hpp"

namespace cuprobe {

/// Calls `cuInit` where libcuda is ready so far.
void initialise(Libcuda& libcuda);

/// Loads libcuda in this process, and initialises it.
Libcuda start_driver(const ProbeOptions& options);

Machine read_machine(const Libcuda& libcuda);

enum class CuInit { allowed, forbidden };
/// Asks the host's runtime, which in a release before 12.0 calls `cuInit` in this process.
void add_runtime_version(Machine& machine, cuprobe_runtime_query runtime, CuInit in_this_process);

/// A machine with only the calling thread's device, or with none and the reason.
Machine probe_current(const ProbeOptions& options, Detail detail);

}  // namespace cuprobe
