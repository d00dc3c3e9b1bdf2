#pragma once

#include <string>

#include <cuprobe/binary.hpp>
#include <cuprobe/probe.hpp>

namespace cuprobe {

/// One line for the top of a benchmark's output: the current device, and whether this executable's
/// code runs natively on it. Without a GPU it says why, and still names the embedded targets.
CUPROBE_API std::string header_line(const ProbeOptions& options = {});

/// The same for other code, such as a Python extension's inspect_module().
CUPROBE_API std::string header_line(const Result<Binary>& code, const ProbeOptions& options = {});

/// Whether this executable's code runs natively on the current device. False without a GPU.
CUPROBE_API bool runs_natively(const ProbeOptions& options = {});

}  // namespace cuprobe
