/// Optional, for a host that uses spdlog. It is compiled against the host's own copy.
#pragma once

#include <spdlog/spdlog.h>

#include <memory>
#include <string_view>
#include <utility>

#include <cuprobe/log.hpp>

namespace cuprobe {

/// Sends our lines to `logger`, at the level that it has now and above. A null logger returns to
/// what `CUPROBE_LOG` asks for. See set_log_callback().
inline void log_to(std::shared_ptr<spdlog::logger> logger) {
  if (!logger) return set_log_callback({});
  // In the order of LogLevel.
  static constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                          spdlog::level::warn};
  int lowest = 0;
  for (const auto level : kLevels) lowest += logger->should_log(level) ? 0 : 1;
  const auto forward = [logger = std::move(logger)](LogLevel level, std::string_view line) {
    logger->log(kLevels[static_cast<int>(level)], spdlog::string_view_t(line.data(), line.size()));
  };
  set_log_callback(forward, static_cast<LogLevel>(lowest));
}

}  // namespace cuprobe
