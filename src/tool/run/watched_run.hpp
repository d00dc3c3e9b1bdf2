// Runs a command with the preloaded library, and collects what that wrote.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/run.hpp>

#include "tool/run/recording.hpp"

namespace cuprobe {

struct WatchedRun {
  RunReport report;  ///< Without its findings, its text and the reasons of its blind spots.
  Recording recording{};
};

/// Where no temporary folder will do, the command runs unwatched.
WatchedRun run_and_watch(const std::vector<std::string>& command);

/// The bytes of the library in tool/watch, as the build embeds them. Empty where it cannot be
/// built.
std::string_view watch_library();

}  // namespace cuprobe
