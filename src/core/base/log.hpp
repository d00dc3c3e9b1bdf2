#pragma once

#include <string>

#include <cuprobe/log.hpp>

#include "core/base/text.hpp"

namespace cuprobe::log {

bool enabled(LogLevel level);
void write(LogLevel level, const std::string& message);

template <class... Parts>
void at(LogLevel level, const Parts&... parts) {
  if (enabled(level)) write(level, cat(parts...));
}
template <class... Parts>
void debug(const Parts&... parts) {
  at(LogLevel::debug, parts...);
}
template <class... Parts>
void info(const Parts&... parts) {
  at(LogLevel::info, parts...);
}
template <class... Parts>
void warning(const Parts&... parts) {
  at(LogLevel::warning, parts...);
}

}  // namespace cuprobe::log
