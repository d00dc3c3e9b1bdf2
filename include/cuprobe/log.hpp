/// The library's log.
#pragma once

#include <functional>
#include <string_view>

#include <cuprobe/enums.hpp>
#include <cuprobe/export.hpp>

namespace cuprobe {

/// How much to log. `CUPROBE_LOG` takes the same names and sends the lines to stderr.
enum class LogLevel { debug, info, warning, off };

/// The enumerator's name.
CUPROBE_API const char* to_string(LogLevel level);

/// Receives one line without a newline. Calls come from any thread, one at a time. It may call
/// cuprobe. A line that has waited a quarter of a second for its turn is dropped.
using LogCallback = std::function<void(LogLevel level, std::string_view message)>;

/// Sends lines of `level` and above to `callback` instead of stderr. An empty callback returns to
/// what `CUPROBE_LOG` asks for, which by default is silence. It waits up to two seconds for a call
/// of the previous callback to end.
CUPROBE_API void set_log_callback(LogCallback callback, LogLevel level = LogLevel::debug);

}  // namespace cuprobe
