// What a process must have only once, although both shared libraries hold the loader's code.
#pragma once

#include <atomic>
#include <cstddef>

#include <cuprobe/log.hpp>

namespace cuprobe {

/// Nothing here is a mutex, or is built on first use: in a fork of the host, the thread that held
/// either would be gone. Nothing is destroyed, since the host may call us while it exits.
struct LogState {
  static constexpr int kNotRead = -1;

  std::atomic<int> threshold{kNotRead};         ///< The lowest LogLevel that is logged.
  std::atomic<LogCallback*> callback{nullptr};  ///< Only the holder of the turn uses or deletes it.
  std::atomic<std::size_t> turn_holder{0};      ///< Stands for the thread that is in the callback.
  std::atomic<bool> turn_is_overdue{false};     ///< A line has waited in vain for this holder.
};

/// The state of the library whose set_log_callback() the program calls.
LogState& log_state();

}  // namespace cuprobe
