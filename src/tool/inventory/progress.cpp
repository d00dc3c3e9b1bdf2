// Reports the progress of the reading, and spreads the reading over threads.
#include "tool/inventory/progress.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <mutex>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

#include <cuprobe/inputs.hpp>

#include "core/base/limits.hpp"

namespace cuprobe {

void ProgressMeter::watch(const std::function<void()>& work) {
  if (!callback_) return work();
  tell();
  std::future<void> done = start_or_defer(work);
  try {
    while (done.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) tell();
  } catch (...) {
    stopped_ = true;  // Leaving waits for the work.
    throw;
  }
  done.get();
  tell();
  fail_if_stopped();
}

void ProgressMeter::start_file(std::string_view path) {
  if (!callback_) return;
  ++files_;
  const std::lock_guard lock(path_mutex_);
  path_ = path;
}

void ProgressMeter::tell() {
  if (stopped_) return;
  std::unique_lock lock(path_mutex_);
  const std::string path = path_;
  lock.unlock();
  if (!callback_(Progress{files_, bytes_, path})) stopped_ = true;
}

void run_largest_first(const std::vector<std::uint64_t>& sizes, std::size_t most_threads,
                       const std::function<void(std::size_t index)>& work) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  // Small jobs keep their order, which is that of the disk.
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return sizes[a] / kMiB > sizes[b] / kMiB; });

  std::atomic<std::size_t> next{0};
  const auto take_jobs = [&] {
    for (std::size_t i = next++; i < order.size(); i = next++) work(order[i]);
  };
  std::size_t threads = std::min(most_threads, sizes.size());
  if (threads > 1) threads = std::min<std::size_t>(threads, std::thread::hardware_concurrency());
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < threads; ++i) helpers.push_back(start_or_defer(take_jobs));
  take_jobs();
  for (auto& helper : helpers) helper.get();
}

}  // namespace cuprobe
