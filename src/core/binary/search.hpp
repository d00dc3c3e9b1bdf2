#pragma once

#include <atomic>
#include <optional>
#include <vector>
#ifndef CUPROBE_TWO_FILES
#include <condition_variable>
#include <future>
#include <mutex>
#endif

#include "core/binary/container.hpp"
#include "core/binary/read.hpp"

namespace cuprobe {

// A second thread for the search of one large file. It works from the file's end towards the
// search, which takes over its results on arrival. The search alone decides what counts, so the
// answer is the same with this thread as without, however far it got.

/// What the backward search saw in one stretch of the file.
class Stretch {
 public:
  struct Hit {
    Range clear;  ///< No marker starts here. One follows, unless the stretch ends.
    std::optional<FoundContainer> container;  ///< The one at that marker, read without a sample.
  };

  void add(Hit hit) { hits_.push_back(std::move(hit)); }
  /// The one whose clear range holds `offset` or ends there; or null.
  Hit* at(std::uint64_t offset);

 private:
  std::vector<Hit> hits_;
};

#ifndef CUPROBE_TWO_FILES
class BackwardSearch {
 public:
  /// `source` must bear reads from two threads. Where no thread can be started, it does nothing.
  BackwardSearch(Source& source, std::vector<Range> stretches, std::vector<Range> cuda_sections);
  BackwardSearch(const BackwardSearch&) = delete;
  BackwardSearch& operator=(const BackwardSearch&) = delete;
  ~BackwardSearch() { is_stopped_ = true; }

  /// The main search has come to a stretch. This waits if the second thread is within it.
  Stretch arrive_at(std::size_t stretch);

 private:
  void work(Source& source);

  std::vector<Range> stretches_;
  std::vector<Range> cuda_sections_;
  std::atomic<bool> is_stopped_{false};
  std::mutex mutex_;
  std::condition_variable has_finished_one_;
  std::size_t reached_ = 1;  ///< How many stretches are the search's.
  std::size_t first_taken_;  ///< The backward search has taken this one and all later ones.
  std::vector<std::optional<Stretch>> finished_;
  std::future<void> thread_;  ///< Last, so that it is joined before the rest is destroyed.
};
#endif

// Finds every container in one forward pass. The host format says afterwards what each one is.

/// Whether a section of machine code, or one of a linker's tables, is left out of the search.
/// They are most of a large library, and no toolchain puts device code there. A small one costs
/// little, and is where an `.incbin` without a `.section` ends up.
inline bool is_worth_leaving_out(Range section, const InspectOptions& options) {
  return section.size > kMiB && !options.decode_all;
}

/// All that `gaps` do not cover. The last range has no end, since a stream's is not known.
std::vector<Range> ranges_between(std::vector<Range> gaps);

/// What a host format knows before the search.
struct SearchPlan {
  std::vector<Range> left_out;
  std::vector<Range> cuda_sections;  ///< Only a hint, which spares a second thread some work.
  Threads threads = Threads::one;
};

class FoundCode {
 public:
  /// Searches at any alignment. Every container starts as loose.
  FoundCode(Source& source, Depth depth, SearchPlan plan = {});

  /// Forgets what starts in `ranges`. A stream learns them too late to leave them out, and must
  /// still give the same answer as a file.
  void forget(std::vector<Range> ranges);
  /// Gives a role to the containers of a section, which must hold nothing else.
  void claim(Range section, Role role);
  std::size_t claimed() const { return claimed_; }
  /// The container that starts at `offset`, or null.
  FoundContainer* at(std::uint64_t offset);
  bool has_containers() const { return !containers_.empty(); }
  /// The first of what was plainly a container but is broken, wherever it lies; or null.
  const Failure* damage() const;

  /// The containers and the cubins outside them, by offset.
  std::vector<Container> take_containers();

 private:
  /// A marker that no whole container follows.
  struct FalseStart {
    std::uint64_t offset = 0;
    Failure failure;
    bool is_damage = false;  ///< An entry follows it, so it is no chance match.
  };

  std::uint64_t read_container(Window& window, ContainerReader& reader, std::uint64_t offset);

  std::vector<FoundContainer> containers_;
  std::vector<Container> cubins_;
  std::vector<FalseStart> false_starts_;
  std::size_t claimed_ = 0;
};

}  // namespace cuprobe
