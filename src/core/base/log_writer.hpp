// Where the log goes when the host has set no callback. A build takes it from log_spdlog.cpp, or
// from log_plain.cpp where it does without spdlog.
#pragma once

#include <string_view>

#include <cuprobe/log.hpp>

namespace cuprobe {

/// Writes one line. It takes no lock but that of `stderr`, which the C library frees in a fork.
void write_to_stderr(LogLevel level, std::string_view text);

}  // namespace cuprobe
