// Searches a file's last stretches while the main search reads its first ones.
#include "core/binary/backward_search.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <future>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/binary/container.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/search.hpp"
#include "core/binary/window.hpp"

namespace cuprobe {
namespace {

/// Where the containers of the CUDA sections end, by their headers alone. A stretch usually starts
/// within one, and searching the rest of its payloads would cost more than the stretch saves.
class ContainerEnds {
 public:
  ContainerEnds(Source& source, const std::vector<Range>& sections)
      : source_(source), sections_(sections) {}

  /// The end of the container that holds `offset`, or `offset` itself where none is known to.
  std::uint64_t leave_container(std::uint64_t offset) {
    const Range* section = find_first(sections_, [&](Range s) { return s.holds(offset); });
    if (section == nullptr || section->offset == offset) return offset;
    // Offsets only go down, so the first walk through a section serves all later calls.
    if (section != walked_) walk(*section, offset);
    const auto end = std::lower_bound(ends_.begin(), ends_.end(), offset);
    return end != ends_.end() ? *end : offset;
  }

 private:
  void walk(const Range& section, std::uint64_t until) {
    walked_ = &section;
    ends_.clear();
    for (std::uint64_t at = section.offset; at < until && ends_.size() < limits::kContainers;) {
      const std::optional<Range> container = container_at(source_, at);
      if (!container) break;
      at = container->end();
      ends_.push_back(at);
    }
  }

  Source& source_;
  const std::vector<Range>& sections_;
  const Range* walked_ = nullptr;
  std::vector<std::uint64_t> ends_;
};

/// `start` may still lie within a container. The search then jumps over what is seen there.
void look_through(std::uint64_t start, std::uint64_t end, Window& window, ContainerReader& reader,
                  const std::atomic<bool>& is_stopped, Hits& hits) {
  for (std::uint64_t next = start; next < end && !is_stopped;) {
    const auto offset = window.find(kCodeMarkers, next, end);
    Hit hit{{next, offset.value_or(end) - next}, {}};
    next = hit.clear.end() + kCubinMarker.size();
    if (offset && is_container_at(window, *offset)) {
      hit.container = reader.read(*offset);
      next = hit.container->padded_end;
    }
    reader.count(1);  // Bounds the memory that hits take.
    hits.push_back(std::move(hit));
  }
}

}  // namespace

BackwardSearch::BackwardSearch(Source& source, std::vector<Range> stretches,
                               std::vector<Range> cuda_sections)
    : stretches_(std::move(stretches)),
      cuda_sections_(std::move(cuda_sections)),
      first_taken_(stretches_.size()),
      finished_(stretches_.size()) {
  try {
    thread_ = std::async(std::launch::async, [this, &source] { work(source); });
  } catch (const std::system_error&) {
    is_stopped_ = true;
  }
}

Hits BackwardSearch::arrive_at(std::size_t stretch) {
  std::unique_lock lock(mutex_);
  reached_ = stretch + 1;
  if (stretch < first_taken_) return {};
  has_finished_one_.wait(lock, [&] { return finished_[stretch].has_value(); });
  return std::move(*finished_[stretch]);
}

void BackwardSearch::work(Source& source) {
  Window window(source);
  ContainerReader reader(window, Depth::small_images);
  ContainerEnds ends(source, cuda_sections_);
  std::unique_lock lock(mutex_);
  while (first_taken_ > reached_ && !is_stopped_) {
    --first_taken_;
    const std::size_t stretch = first_taken_;
    lock.unlock();
    Hits hits;
    try {
      const Range range = stretches_[stretch];
      look_through(ends.leave_container(range.offset), range.end(), window, reader, is_stopped_,
                   hits);
    } catch (...) {
      // The search goes on from the last hit by itself, and meets the fault if it is one.
      is_stopped_ = true;
    }
    lock.lock();
    finished_[stretch] = std::move(hits);
    has_finished_one_.notify_one();
  }
}

}  // namespace cuprobe
