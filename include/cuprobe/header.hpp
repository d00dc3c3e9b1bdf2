/// One line that names the GPU, and says how this program's code runs on it.
#pragma once

#include <string>

#include <cuprobe/binary.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>

namespace cuprobe {

/// One line for the top of a benchmark's output: the current device, and whether the code of this
/// program and of every library that it has loaded runs natively on it. Without a GPU it says why,
/// and still names the embedded targets. Calls `cuInit` in this process.
CUPROBE_API std::string header_line(const ProbeOptions& options = {});

/// The same for one file or module, such as a Python extension's inspect_module().
CUPROBE_API std::string header_line(const Result<Binary>& code, const ProbeOptions& options = {});

/// Whether this program has device code of its own, and all code that is meant for the current
/// device runs natively there. False without a GPU. Calls `cuInit` in this process.
CUPROBE_API bool runs_natively(const ProbeOptions& options = {});

/// The same three for the device of `machine` whose Device::index is `device_index`. They never
/// touch the driver, so with probe_isolated() this process stays uninitialised.
CUPROBE_API std::string header_line(const Machine& machine, int device_index);
CUPROBE_API std::string header_line(const Result<Binary>& code, const Machine& machine,
                                    int device_index);
CUPROBE_API bool runs_natively(const Machine& machine, int device_index);

}  // namespace cuprobe
