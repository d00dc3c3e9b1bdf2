#include "support/log.hpp"

// The only user of spdlog. Hidden visibility does not stop a static link from merging our inline
// copy with the host's other version, so it is compiled here, header-only, under names of our own.
#undef SPDLOG_COMPILED_LIB
#undef SPDLOG_SHARED_LIB
#undef FMT_SHARED
#ifndef FMT_HEADER_ONLY
#define FMT_HEADER_ONLY 1
#endif
#define SPDLOG_NO_TLS
#define spdlog cuprobe_spdlog  // NOLINT(readability-identifier-naming)
#define fmt cuprobe_fmt        // NOLINT(readability-identifier-naming)

#include <spdlog/logger.h>
#include <spdlog/sinks/sink.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <cuprobe/text.hpp>

#include "support/lists.hpp"

namespace cuprobe {
namespace {

struct LevelRow {
  std::string_view name;
  LogLevel level;
  spdlog::level::level_enum spdlog_level;
};

// The first rows are in LogLevel's order; the rest are other spellings.
constexpr std::array<LevelRow, 7> kLevels{{
    {"debug", LogLevel::debug, spdlog::level::debug},
    {"info", LogLevel::info, spdlog::level::info},
    {"warning", LogLevel::warning, spdlog::level::warn},
    {"off", LogLevel::off, spdlog::level::off},
    {"warn", LogLevel::warning, spdlog::level::warn},
    {"trace", LogLevel::debug, spdlog::level::debug},
    {"1", LogLevel::debug, spdlog::level::debug},
}};

LogLevel level_from_environment() {
  const char* value = std::getenv("CUPROBE_LOG");
  const std::string name = lower(trim(value != nullptr ? value : ""));
  const auto* row = find_first(kLevels, [&](const LevelRow& r) { return r.name == name; });
  return row != nullptr ? row->level : LogLevel::off;
}

/// The host's callback where there is one, else stderr.
class Sink final : public spdlog::sinks::sink {
 public:
  void set_callback(LogCallback callback) {
    const std::lock_guard lock(mutex_);
    callback_ = std::move(callback);
  }

  void log(const spdlog::details::log_msg& message) override {
    const auto* row =
        find_first(kLevels, [&](const LevelRow& r) { return r.spdlog_level == message.level; });
    const std::string_view text(message.payload.data(), message.payload.size());
    const std::lock_guard lock(mutex_);
    if (!callback_) {
      (void)std::fputs(cat("[cuprobe ", row->name, "] ", text, '\n').c_str(), stderr);
      return;
    }
    // A callback that calls cuprobe would otherwise log without end.
    if (std::exchange(in_callback_, true)) return;
    try {
      const LogCallback callback = callback_;  // It may replace itself.
      callback(row->level, text);
    } catch (...) {  // spdlog would print the exception, and a lost line must not fail a probe.
    }
    in_callback_ = false;
  }
  void flush() override {}
  void set_pattern(const std::string& /*pattern*/) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter> /*formatter*/) override {}

 private:
  std::recursive_mutex mutex_;
  LogCallback callback_;
  bool in_callback_ = false;
};

struct Logger {
  std::shared_ptr<Sink> sink = std::make_shared<Sink>();
  spdlog::logger logger{"cuprobe", sink};
  Logger() { logger.set_level(spdlog::level::debug); }
};

Logger& the_logger() {
  static auto* const logger = new Logger;  // Never destroyed: the host may call us while it exits.
  return *logger;
}

constexpr int kNotRead = -1;
std::atomic<int> threshold{kNotRead};
std::atomic<void (*)(LogLevel, const std::string&)> diverted{nullptr};

}  // namespace

void set_log_callback(LogCallback callback, LogLevel level) {
  const LogLevel wanted = callback ? level : level_from_environment();
  threshold = static_cast<int>(LogLevel::off);
  the_logger().sink->set_callback(std::move(callback));
  threshold = static_cast<int>(wanted);
}

bool log::enabled(LogLevel level) {
  if (int unread = kNotRead; threshold == unread) {
    threshold.compare_exchange_strong(unread, static_cast<int>(level_from_environment()));
  }
  return static_cast<int>(level) >= threshold;
}

void log::write(LogLevel level, const std::string& message) {
  if (auto* sink = diverted.load()) return sink(level, message);
  const std::string text = printable(message);
  the_logger().logger.log(kLevels.at(static_cast<std::size_t>(level)).spdlog_level,
                          spdlog::string_view_t(text.data(), text.size()));
}

void log::divert(void (*sink)(LogLevel, const std::string&)) { diverted = sink; }

}  // namespace cuprobe
