#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace cuprobe {

/// Longer timeouts are cut to this.
constexpr std::chrono::hours kLongestTimeout{24};

struct ChildOutcome {
  enum class End { finished, timed_out, crashed, not_started };
  End end = End::not_started;
  std::string detail;              ///< The signal, the exit status or the system's error.
  std::vector<std::string> lines;  ///< What it sent before it ended.
};

/// Runs `work` in a forked child that holds none of our descriptors and runs no exit handler, and
/// returns by the deadline whatever the child does. Its log lines are replayed here.
ChildOutcome run_in_child(const std::function<void()>& work, std::chrono::milliseconds timeout);

/// From `work`: sends one line, which holds no newline.
void send_to_parent(const std::string& line);
/// From `work`: changes the child's own environment.
void set_child_variable(const char* name, const char* value);

/// Held across a fork, and by any thread that is loading or initialising the driver: a child
/// must not inherit either half done. Recursive, because a log callback may probe.
std::recursive_timed_mutex& fork_gate();

}  // namespace cuprobe
