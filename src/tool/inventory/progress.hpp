// What the threads that read the inputs share with the one that waits for them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <cuprobe/inputs.hpp>

#include "tool/unpack/stoppable_source.hpp"

namespace cuprobe {

/// Counts what the reading threads do, and tells the caller's callback. Thread-safe.
class ProgressMeter {
 public:
  explicit ProgressMeter(const ProgressCallback& callback) : callback_(callback) {}

  /// Does `work` on another thread, while this one calls the callback by the clock. That keeps it
  /// heard whatever the work waits for, and on the thread where Python handles its signals.
  void watch(const std::function<void()>& work);

  void start_file(std::string_view path);
  void add_bytes(std::size_t bytes) { bytes_ += bytes; }
  /// Set once the callback has asked for the work to end.
  const std::atomic<bool>& stopped() const { return stopped_; }
  void fail_if_stopped() const { cuprobe::fail_if_stopped(stopped_); }

 private:
  void tell();

  const ProgressCallback& callback_;
  std::atomic<std::size_t> files_{0};
  std::atomic<std::uint64_t> bytes_{0};
  std::mutex path_mutex_;
  std::string path_;
  std::atomic<bool> stopped_{false};
};

/// Starts `work` on a thread. Where none can be started, for whatever reason, get() does it.
template <class Work>
auto start_or_defer(const Work& work) {
  try {
    return std::async(std::launch::async, work);
  } catch (const std::system_error&) {
    return std::async(std::launch::deferred, work);
  }
}

/// Calls `work` once with each index of `sizes`, on this thread and on up to `most_threads` in all.
/// The large jobs go first, so that none is left to run alone at the end.
void run_largest_first(const std::vector<std::uint64_t>& sizes, std::size_t most_threads,
                       const std::function<void(std::size_t index)>& work);

}  // namespace cuprobe
