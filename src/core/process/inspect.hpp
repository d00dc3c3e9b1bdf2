// Reads the device code of a file or of a loaded module.
#pragma once

#include <optional>
#include <string>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>

#include "core/base/source.hpp"
#include "core/binary/read.hpp"
#include "core/os/process.hpp"

namespace cuprobe {

/// read_binary(), with `name` as the Binary's path.
Binary read_named(Source& source, const std::string& name, const ReadContext& context);

/// The same for the bytes of the file at `path`, beside which a thin archive's members lie.
Binary read_file_at(const std::string& path, Source& file, ReadContext context);

/// From its file, or from memory where that is gone. Empty for a mapped file that is data.
std::optional<Binary> read_module(int pid, const Module& module, ReadContext context);

}  // namespace cuprobe
