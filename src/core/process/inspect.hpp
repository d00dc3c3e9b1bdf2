#pragma once

#include <cuprobe/inspect.hpp>

#include "core/binary/read.hpp"
#include "core/os/process.hpp"

namespace cuprobe {

/// From its file, or from memory where that is gone. Empty for a mapped file that is data.
std::optional<Binary> read_module(int pid, const Module& module, ReadContext context);

/// inspect_file(), which gives up with an error soon after `stop` is set.
Result<Binary> inspect_file_until(const std::atomic<bool>& stop, const std::string& path,
                                  const InspectOptions& options, Threads threads = Threads::one);

}  // namespace cuprobe
