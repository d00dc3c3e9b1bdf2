// The calls that write to the log. A line is put together only if it will be logged.
#pragma once

#include <string>

#include <cuprobe/log.hpp>

#include "core/base/text.hpp"

namespace cuprobe::log {

bool enabled(LogLevel level);
void write(LogLevel level, const std::string& message);

template <class... Parts>
void debug(const Parts&... parts) {
  if (enabled(LogLevel::debug)) write(LogLevel::debug, cat(parts...));
}
template <class... Parts>
void info(const Parts&... parts) {
  if (enabled(LogLevel::info)) write(LogLevel::info, cat(parts...));
}
template <class... Parts>
void warning(const Parts&... parts) {
  if (enabled(LogLevel::warning)) write(LogLevel::warning, cat(parts...));
}

}  // namespace cuprobe::log
