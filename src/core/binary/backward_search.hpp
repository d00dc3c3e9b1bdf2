// A second thread for the search of one large file.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <future>
#include <mutex>
#include <optional>
#include <vector>

#include "core/base/source.hpp"
#include "core/binary/search.hpp"

namespace cuprobe {

/// It works from the file's end towards the main search, which takes over its results on arrival.
/// The main search alone decides what counts, so the answer is the same with this thread as
/// without, however far it got.
class BackwardSearch {
 public:
  /// `source` must bear reads from two threads. Where no thread can be started, it does nothing.
  BackwardSearch(Source& source, std::vector<Range> stretches, std::vector<Range> cuda_sections);
  BackwardSearch(const BackwardSearch&) = delete;
  BackwardSearch& operator=(const BackwardSearch&) = delete;
  ~BackwardSearch() { is_stopped_ = true; }

  /// The main search has come to a stretch. This waits if the second thread is within it.
  Hits arrive_at(std::size_t stretch);

 private:
  void work(Source& source);

  std::vector<Range> stretches_;
  std::vector<Range> cuda_sections_;
  std::atomic<bool> is_stopped_{false};
  std::mutex mutex_;
  std::condition_variable has_finished_one_;
  std::size_t reached_ = 1;  ///< How many stretches are the search's.
  std::size_t first_taken_;  ///< The backward search has taken this one and all later ones.
  std::vector<std::optional<Hits>> finished_;
  std::future<void> thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace cuprobe
