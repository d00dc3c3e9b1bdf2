#include "core/binary/search.hpp"

#ifndef CUPROBE_TWO_FILES
#include <condition_variable>
#include <future>
#include <mutex>
#endif
#include <system_error>

#include "core/base/text.hpp"

namespace cuprobe {
namespace {

/// What the backward search saw on its way to one marker.
struct Hit {
  Range clear;  ///< No marker starts here. One follows, unless the stretch ends.
  std::optional<FoundContainer> container;  ///< The one at that marker, read without a sample.
};
using Hits = std::vector<Hit>;

/// The one whose clear range holds `offset` or ends there; or null.
Hit* hit_at(Hits& hits, std::uint64_t offset) {
  const auto is_before = [&](const Hit& hit) { return hit.clear.end() < offset; };
  const auto found = std::partition_point(hits.begin(), hits.end(), is_before);
  return found != hits.end() && found->clear.offset <= offset ? &*found : nullptr;
}

#ifndef CUPROBE_TWO_FILES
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
                  Hits& hits) {
  for (std::uint64_t next = start; next < end;) {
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

/// A second thread for the search of one large file. It works from the file's end towards the
/// search, which takes over its results on arrival. The search alone decides what counts, so the
/// answer is the same with this thread as without, however far it got.
class BackwardSearch {
 public:
  /// `source` must bear reads from two threads. Where no thread can be started, it does nothing.
  BackwardSearch(Source& source, std::vector<Range> stretches, std::vector<Range> cuda_sections)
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
  BackwardSearch(const BackwardSearch&) = delete;
  BackwardSearch& operator=(const BackwardSearch&) = delete;
  ~BackwardSearch() { is_stopped_ = true; }

  /// The main search has come to a stretch. This waits if the second thread is within it.
  Hits arrive_at(std::size_t stretch) {
    std::unique_lock lock(mutex_);
    reached_ = stretch + 1;
    if (stretch < first_taken_) return {};
    has_finished_one_.wait(lock, [&] { return finished_[stretch].has_value(); });
    return std::move(*finished_[stretch]);
  }

 private:
  void work(Source& source) {
    StoppableSource stoppable(source, is_stopped_);
    Window window(stoppable);
    ContainerReader reader(window, Depth::small_images);
    ContainerEnds ends(stoppable, cuda_sections_);
    std::unique_lock lock(mutex_);
    while (first_taken_ > reached_ && !is_stopped_) {
      --first_taken_;
      const std::size_t stretch = first_taken_;
      lock.unlock();
      Hits hits;
      try {
        const Range range = stretches_[stretch];
        look_through(ends.leave_container(range.offset), range.end(), window, reader, hits);
      } catch (...) {
        // The search goes on from the last hit by itself, and meets the fault if it is one.
        is_stopped_ = true;
      }
      lock.lock();
      finished_[stretch] = std::move(hits);
      has_finished_one_.notify_one();
    }
  }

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
#endif

constexpr std::size_t kMaxFalseStarts = 10'000;
constexpr std::uint64_t kWorthASecondThread = 16 * kMiB;

/// In order, and without overlaps.
std::vector<Range> merged(std::vector<Range> ranges) {
  std::sort(ranges.begin(), ranges.end(), [](Range a, Range b) { return a.offset < b.offset; });
  std::vector<Range> apart;
  for (const Range range : ranges) {
    if (apart.empty() || apart.back().end() < range.offset) {
      apart.push_back(range);
    } else {
      apart.back().size = std::max(apart.back().end(), range.end()) - apart.back().offset;
    }
  }
  return apart;
}

/// Into stretches for two threads to share: enough of them that neither waits long for the other.
std::vector<Range> divided(const std::vector<Range>& ranges, std::uint64_t file_size) {
  const std::uint64_t most = std::max(file_size / 48, 2 * kMiB);
  std::vector<Range> stretches;
  for (const Range range : ranges) {
    const std::uint64_t end = std::min(range.end(), file_size);
    for (std::uint64_t at = range.offset; at < end; at += most) {
      stretches.push_back({at, std::min(most, end - at)});
    }
  }
  return stretches;
}

}  // namespace

std::vector<Range> ranges_between(std::vector<Range> gaps) {
  std::vector<Range> ranges;
  std::uint64_t next = 0;
  for (const Range gap : merged(std::move(gaps))) {
    if (next < gap.offset) ranges.push_back({next, gap.offset - next});
    next = gap.end();
  }
  ranges.push_back({next, UINT64_MAX - next});
  return ranges;
}

FoundCode::FoundCode(Source& source, Depth depth, SearchPlan plan) {
  std::vector<Range> stretches = ranges_between(std::move(plan.left_out));
#ifndef CUPROBE_TWO_FILES
  std::optional<BackwardSearch> backward;
  // Decoding everything on two threads would take twice the memory.
  if (plan.threads == Threads::two && depth == Depth::sample &&
      source.size() > kWorthASecondThread) {
    stretches = divided(stretches, source.size());
    backward.emplace(source, stretches, merged(std::move(plan.cuda_sections)));
  }
#endif

  Window window(source);
  ContainerReader reader(window, depth);
  std::uint64_t next = 0;
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    next = std::max(next, stretches[i].offset);
    const std::uint64_t end = stretches[i].end();
    Hits hits;
#ifndef CUPROBE_TWO_FILES
    if (backward && next < end) hits = backward->arrive_at(i);
#endif
    while (next < end) {
      Hit* seen = hit_at(hits, next);
      const std::uint64_t offset =
          seen != nullptr ? seen->clear.end() : window.find(kCodeMarkers, next, end).value_or(end);
      if (offset == end) break;
      if (seen != nullptr && seen->container && reader.adopt(*seen->container)) {
        next = containers_.emplace_back(std::move(*seen->container)).padded_end;
      } else if (is_container_at(window, offset)) {
        next = read_container(window, reader, offset);
      } else {
        if (auto cubin = reader.read_embedded(offset)) cubins_.push_back(std::move(*cubin));
        next = offset + kCubinMarker.size();  // A cubin's data may hold a container.
      }
      check_counts(containers_.size() + cubins_.size(), 0);
    }
  }
}

/// Returns where to search on.
std::uint64_t FoundCode::read_container(Window& window, ContainerReader& reader,
                                        std::uint64_t offset) {
  const std::string_view head = window.peek(offset, kContainerHeaderBytes + kEntryHeaderBytes);
  const bool convincing = looks_like_entry(clip(head, {kContainerHeaderBytes, kEntryHeaderBytes}));
  try {
    return containers_.emplace_back(reader.read(offset)).padded_end;
  } catch (const Failure& failure) {
    if (failure.code != ErrorCode::damaged && failure.code != ErrorCode::over_limit) throw;
    false_starts_.push_back({offset, failure, convincing});
  }
  reader.count(0);  // Too many images are a fault of the whole file.
  if (false_starts_.size() > kMaxFalseStarts) {
    fail_damaged(offset, cat("more than ", kMaxFalseStarts, " broken containers"));
  }
  return reader.resume_at();
}

void FoundCode::forget(std::vector<Range> ranges) {
  ranges = merged(std::move(ranges));
  const auto is_left_out = [&](std::uint64_t offset) {
    const auto is_before = [&](Range range) { return range.end() <= offset; };
    const auto range = std::partition_point(ranges.begin(), ranges.end(), is_before);
    return range != ranges.end() && range->holds(offset);
  };
  remove_where(containers_, [&](const auto& found) { return is_left_out(found.container.offset); });
  remove_where(cubins_, [&](const Container& cubin) { return is_left_out(cubin.offset); });
  remove_where(false_starts_, [&](const FalseStart& start) { return is_left_out(start.offset); });
}

const Failure* FoundCode::damage() const {
  const auto* start = find_with(false_starts_, &FalseStart::is_damage, true);
  return start != nullptr ? &start->failure : nullptr;
}

FoundContainer* FoundCode::at(std::uint64_t offset) {
  const auto is_before = [&](const FoundContainer& f) { return f.container.offset < offset; };
  const auto found = std::partition_point(containers_.begin(), containers_.end(), is_before);
  return found != containers_.end() && found->container.offset == offset ? &*found : nullptr;
}

void FoundCode::claim(Range section, Role role) {
  for (std::uint64_t next = section.offset; section.holds(next);) {
    FoundContainer* found = at(next);
    if (found == nullptr) {
      const FalseStart* start = find_with(false_starts_, &FalseStart::offset, next);
      if (start != nullptr) fail(start->failure.code, start->failure.cause);
      fail_damaged(next, "a container should start here, and none does");
    }
    Container& container = found->container;
    if (container.role != Role::loose) fail_damaged(next, "two sections overlap");
    if (!Range{next - section.offset, container.size_bytes}.fits(section.size)) {
      fail_damaged(next, "the container runs past the end of its section");
    }
    container.role = role;
    ++claimed_;
    next = found->padded_end;
  }
}

std::vector<Container> FoundCode::take_containers() {
  std::vector<Container> all;
  all.reserve(containers_.size() + cubins_.size());
  auto cubin = cubins_.begin();
  for (FoundContainer& found : containers_) {
    Container& container = found.container;
    // A marker followed by zeros is a constant in somebody's code, ours for one.
    if (container.role == Role::loose && container.images.empty()) continue;
    if (container.role == Role::relocatable && found.names_device_runtime) {
      container.role = Role::device_runtime;
    }
    for (; cubin != cubins_.end() && cubin->offset < container.offset; ++cubin) {
      all.push_back(std::move(*cubin));
    }
    all.push_back(std::move(container));
  }
  std::move(cubin, cubins_.end(), std::back_inserter(all));
  containers_.clear();
  cubins_.clear();
  return all;
}

}  // namespace cuprobe
