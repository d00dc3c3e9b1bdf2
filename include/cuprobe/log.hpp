#pragma once

#include <functional>
#include <string_view>

#include <cuprobe/export.hpp>

namespace cuprobe {

/// How much to log. `CUPROBE_LOG` takes the same names and sends the lines to stderr.
enum class LogLevel { debug, info, warning, off };

/// Receives one line without a newline. Calls come from any thread, one at a time.
using LogCallback = std::function<void(LogLevel level, std::string_view message)>;

/// Sends lines of `level` and above to `callback` instead of stderr. An empty callback returns to
/// what `CUPROBE_LOG` asks for, which by default is silence.
CUPROBE_API void set_log_callback(LogCallback callback, LogLevel level = LogLevel::debug);

}  // namespace cuprobe
