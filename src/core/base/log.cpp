// Sends each line to the host's callback, one call at a time, or else to stderr.
#include "core/base/log.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include <cuprobe/log.hpp>
#include <cuprobe/text.hpp>

#include "core/base/log_writer.hpp"
#include "core/base/ranges.hpp"
#include "core/base/shared_state.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

constexpr std::pair<std::string_view, LogLevel> kLevelNames[] = {
    {"debug", LogLevel::debug},  {"info", LogLevel::info},   {"warning", LogLevel::warning},
    {"warn", LogLevel::warning}, {"trace", LogLevel::debug}, {"1", LogLevel::debug}};

LogLevel level_from_environment() {
  const char* value = std::getenv("CUPROBE_LOG");
  const std::string name = lower(trim(value != nullptr ? value : ""));
  const auto* row = find_first(kLevelNames, [&](const auto& r) { return r.first == name; });
  return row != nullptr ? row->second : LogLevel::off;
}

constexpr std::chrono::milliseconds kLongestWaitToLog{250};
constexpr std::chrono::milliseconds kLongestWaitToReplace{2000};

/// The right to call the host's callback. Its holder may be waiting for the thread that wants it,
/// as when both load a library, so the wait has a bound.
class Turn {
 public:
  explicit Turn(std::chrono::milliseconds longest_wait) {
    const std::size_t me = std::hash<std::thread::id>()(std::this_thread::get_id()) | 1U;
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    for (std::size_t holder = 0; !log_state().turn_holder.compare_exchange_strong(holder, me);
         holder = 0) {
      is_nested = holder == me;
      if (is_nested) return;
      if (std::chrono::steady_clock::now() >= deadline) {
        log_state().turn_is_overdue = true;
        return;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    is_taken = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (!is_taken) return;
    log_state().turn_is_overdue = false;
    log_state().turn_holder = 0;
  }

  bool is_taken = false;
  bool is_nested = false;  ///< This thread is within the callback.
};

void call_host(LogLevel level, std::string_view text) {
  // A nested line is dropped too, or a callback that calls cuprobe would log without end.
  const Turn turn(log_state().turn_is_overdue ? std::chrono::milliseconds(0) : kLongestWaitToLog);
  const LogCallback* const current = turn.is_taken ? log_state().callback.load() : nullptr;
  if (current == nullptr) return;
  try {
    const LogCallback callback = *current;  // It may replace itself.
    callback(level, text);
  } catch (...) {  // A lost line must not fail a probe.
  }
}

}  // namespace

const char* to_string(LogLevel level) { return name_of(level, "debug", "info", "warning", "off"); }

void set_log_callback(LogCallback callback, LogLevel level) {
  const LogLevel wanted = callback ? level : level_from_environment();
  LogCallback* const replacement = callback ? new LogCallback(std::move(callback)) : nullptr;
  log_state().threshold = static_cast<int>(LogLevel::off);
  LogCallback* const replaced = log_state().callback.exchange(replacement);
  log_state().threshold = static_cast<int>(wanted);
  if (replaced == nullptr) return;
  const Turn turn(kLongestWaitToReplace);
  if (turn.is_taken || turn.is_nested) delete replaced;  // Otherwise it may still be running.
}

bool log::enabled(LogLevel level) {
  std::atomic<int>& threshold = log_state().threshold;
  if (int unread = LogState::kNotRead; threshold == unread) {
    threshold.compare_exchange_strong(unread, static_cast<int>(level_from_environment()));
  }
  return static_cast<int>(level) >= threshold;
}

void log::write(LogLevel level, const std::string& message) {
  const std::string text = printable(message);
  if (log_state().callback != nullptr) return call_host(level, text);
  // The callback may have just been removed.
  if (level < level_from_environment()) return;
  write_to_stderr(level, text);
}

}  // namespace cuprobe
