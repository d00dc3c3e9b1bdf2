// Where a library cannot start a process of its own, the child is a thread.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "core/os/child.hpp"

namespace cuprobe {

/// Runs `work` on a thread that nobody waits for, so it may hang for good. False where none starts.
bool start_detached(std::function<void()> work);

std::unique_ptr<Child> start_thread_child(const std::vector<Setting>& settings,
                                          std::chrono::milliseconds timeout);

}  // namespace cuprobe
