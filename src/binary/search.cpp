#include "binary/search.hpp"

#include "support/limits.hpp"
#include "support/lists.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kMaxFalseStarts = 10'000;
constexpr std::uint64_t kMaxPadding = 64 * kKiB;

std::uint64_t skip_zeros(Window& window, std::uint64_t offset) {
  constexpr std::size_t kStep = 64;
  for (const std::uint64_t limit = offset + kMaxPadding; offset < limit; offset += kStep) {
    const std::string_view bytes = window.peek(offset, kStep);
    const std::size_t zeros = std::min(bytes.find_first_not_of('\0'), bytes.size());
    if (zeros < kStep) return offset + zeros;
  }
  return offset;
}

}  // namespace

void check_counts(std::size_t containers, std::size_t images) {
  if (containers <= limits::kContainers && images <= limits::kImages) return;
  fail(ErrorCode::over_limit, cat("over the limit of ", limits::kContainers, " containers or ",
                                  limits::kImages, " images"));
}

Finds::Finds(Source& source, Depth depth) {
  Window window(source);
  ImageReader images(window, depth);
  std::uint64_t next = 0;
  while (const auto offset = window.find(kContainerMarker, next)) {
    next = read_container(window, images, *offset);
    check_counts(found_.size(), image_count_);
    if (false_starts_.size() > kMaxFalseStarts) {
      fail_damaged(*offset, cat("more than ", kMaxFalseStarts, " broken containers"));
    }
  }
}

/// Returns where to search on, which is never before anything that was read.
std::uint64_t Finds::read_container(Window& window, ImageReader& images, std::uint64_t offset) {
  std::uint64_t next = offset + kContainerHeaderBytes;
  std::uint64_t resume = next;
  const std::string_view head = window.peek(offset, kContainerHeaderBytes + kEntryHeaderBytes);
  const bool convincing = looks_like_entry(clip(head, {kContainerHeaderBytes, kEntryHeaderBytes}));
  try {
    if (head.size() < kContainerHeaderBytes) fail_damaged(offset, "the container is cut short");
    const Range entries{next, load<std::uint64_t>(head, kContainerMarker.size())};
    if (!entries.fits(INT64_MAX)) fail_damaged(offset, "the container's size is corrupt");
    const std::uint64_t end = entries.offset + entries.size;

    FoundContainer found;
    found.container.role = Role::loose;
    found.container.offset = offset;
    found.container.size_bytes = end - offset;
    while (next < end) {
      resume = next;
      Entry entry = read_entry(window.peek(next, kEntryHeaderBytes), next, end);
      resume = next = entry.end;
      images.add(std::move(entry), found);
      check_counts(found_.size(), ++image_count_);
    }
    if (window.peek(end - 1, 1).empty()) fail_damaged(offset, "the container is cut short");
    found.container.images.shrink_to_fit();
    found.padded_end = skip_zeros(window, end);
    return found_.emplace_back(std::move(found)).padded_end;
  } catch (const Failure& failure) {
    if (failure.code == ErrorCode::unreadable) throw;
    if (convincing && !damage_) damage_ = failure;
    false_starts_.push_back({offset, failure});
    return resume;
  }
}

FoundContainer* Finds::at(std::uint64_t offset) {
  const auto is_before = [&](const FoundContainer& f) { return f.container.offset < offset; };
  const auto found = std::partition_point(found_.begin(), found_.end(), is_before);
  return found != found_.end() && found->container.offset == offset ? &*found : nullptr;
}

void Finds::claim(Range section, Role role) {
  for (std::uint64_t next = section.offset; section.holds(next);) {
    FoundContainer* found = at(next);
    if (found == nullptr) {
      const auto* start =
          find_first(false_starts_, [&](const auto& s) { return s.offset == next; });
      if (start != nullptr) fail(start->failure.code, start->failure.cause);
      fail_damaged(next, "a container should start here, and none does");
    }
    Container& container = found->container;
    if (container.role != Role::loose) fail_damaged(next, "two sections overlap");
    if (!Range{next - section.offset, container.size_bytes}.fits(section.size)) {
      fail_damaged(next, "the container runs past the end of its section");
    }
    container.role = role;
    next = found->padded_end;
  }
}

std::vector<Container> Finds::take_containers() {
  std::vector<Container> containers;
  containers.reserve(found_.size());
  for (FoundContainer& found : found_) {
    Container& container = found.container;
    // A marker followed by zeros is a constant in somebody's code, ours for one.
    if (container.role == Role::loose && container.images.empty()) continue;
    if (container.role == Role::relocatable && found.names_device_runtime) {
      container.role = Role::device_runtime;
    }
    containers.push_back(std::move(container));
  }
  found_.clear();
  return containers;
}

}  // namespace cuprobe
