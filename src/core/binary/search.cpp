// Searches a file for the markers of containers and cubins, and reads what follows each.
#include "core/binary/search.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/container.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/read.hpp"
#include "core/binary/window.hpp"
#ifndef CUPROBE_TWO_FILES
#include "core/binary/backward_search.hpp"
#endif

namespace cuprobe {
namespace {

/// The hit whose clear range holds `offset` or ends there, or null.
Hit* hit_at(Hits& hits, std::uint64_t offset) {
  const auto is_before = [&](const Hit& hit) { return hit.clear.end() < offset; };
  const auto found = std::partition_point(hits.begin(), hits.end(), is_before);
  return found != hits.end() && found->clear.offset <= offset ? &*found : nullptr;
}

constexpr std::size_t kMaxFalseStarts = 10'000;
constexpr std::uint64_t kLeastBytesForTwoThreads = 16 * kMiB;

/// Sorts the ranges, and joins those that overlap.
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

/// Cuts the ranges into stretches for two threads to share, so many that neither waits long.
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
      source.size() > kLeastBytesForTwoThreads) {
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
    // A marker that only zeros follow is a constant in a program that searches for it, as ours
    // does.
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
