// Writes the log with spdlog, as in "[12:34:56.789012Z] [cuprobe] [debug] [thread 4321] tried...".
//
// spdlog and fmt are compiled in from their headers, under names of our own. The compiled library
// is not used even where there is one: a host's own spdlog of another version would take the place
// of its symbols, and every static link and every copy of the command would need it.
#undef SPDLOG_COMPILED_LIB
#undef SPDLOG_SHARED_LIB
#undef FMT_SHARED
#ifndef FMT_HEADER_ONLY
#define FMT_HEADER_ONLY 1
#endif
#define spdlog cuprobe_spdlog  // NOLINT(readability-identifier-naming)
#define fmt cuprobe_fmt        // NOLINT(readability-identifier-naming)

// A cached thread id would be wrong in a fork.
#define SPDLOG_NO_TLS

// The log needs none of these, and they are most of fmt's code.
#define FMT_USE_FLOAT 0
#define FMT_USE_DOUBLE 0
#define FMT_USE_LONG_DOUBLE 0
#define FMT_USE_FLOAT128 0
#define FMT_USE_INT128 0
#define FMT_USE_LOCALE 0
#define FMT_STATIC_THOUSANDS_SEPARATOR ','

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <chrono>
#include <ctime>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <cuprobe/log.hpp>

#include "core/base/log_writer.hpp"

namespace cuprobe {
namespace {

/// The time of day in UTC. spdlog's own flags for it call `localtime`, whose lock a fork of the
/// host may have inherited from a thread that is gone.
class TimeOfDay final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& line, const std::tm& /*calendar*/,
              spdlog::memory_buf_t& out) override {
    const auto seconds = line.time.time_since_epoch() / std::chrono::seconds(1);
    const std::string text =
        fmt::format("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    out.append(text.data(), text.data() + text.size());
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<TimeOfDay>();
  }
};

/// In the order of LogLevel.
constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                 spdlog::level::warn};

/// Each line gets a logger of its own, so there is no state to lock, or to outlive the host's exit.
spdlog::logger new_logger() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<TimeOfDay>('*').set_pattern("[%*.%fZ] [%n] [%l] [thread %t] %v");
  spdlog::logger logger("cuprobe", std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger.set_formatter(std::move(formatter));
  logger.set_level(spdlog::level::debug);
  logger.set_error_handler([](const std::string& /*why*/) {});
  return logger;
}

}  // namespace

void write_to_stderr(LogLevel level, std::string_view text) {
  try {
    new_logger().log(kLevels[static_cast<int>(level)],
                     spdlog::string_view_t(text.data(), text.size()));
  } catch (const std::exception&) {  // A program may have no stderr, which must not fail a probe.
  }
}

}  // namespace cuprobe
