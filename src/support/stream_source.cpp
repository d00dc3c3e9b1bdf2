#include "support/stream_source.hpp"

#include "support/lists.hpp"

namespace cuprobe {
namespace {

constexpr std::uint64_t kBlockBytes = 64 * kKiB;
constexpr std::uint64_t kRecentBlocks = 2;
constexpr std::size_t kMaxBlocks = 48 * kMiB / kBlockBytes;
constexpr std::size_t kMaxMarkedBlocks = 48;

}  // namespace

bool StreamSource::is_wanted(std::uint64_t block) const {
  const Range bytes{block * kBlockBytes, kBlockBytes};
  const auto overlaps = [&](Range kept) {
    return kept.holds(bytes.offset) || bytes.holds(kept.offset);
  };
  const auto is_beside = [&](std::uint64_t marked) { return block + 1 - marked <= 2; };
  return blocks_.size() <= kMaxBlocks && (any(ranges_, overlaps) || any(marked_blocks_, is_beside));
}

void StreamSource::pull_block() {
  const std::uint64_t index = pulled_ / kBlockBytes;
  Scratch block;
  if (index >= kRecentBlocks && !is_wanted(index - kRecentBlocks)) {
    block = std::move(blocks_.extract(index - kRecentBlocks).mapped());
  }
  char* data = block.reserve(kBlockBytes);
  std::size_t filled = 0;
  while (filled < kBlockBytes && !ended_) {
    const std::size_t got = reader_(data + filled, kBlockBytes - filled);
    ended_ = got == 0 || got > kBlockBytes - filled;
    if (!ended_) filled += got;
  }
  pulled_ += filled;
  const auto occurs = [&](const Marker& marker) {
    return pulled_ > marker.from &&
           find_marker({data, filled}, marker.text) != std::string_view::npos;
  };
  if (pulled_ >= kHeadBytes && marked_blocks_.size() < kMaxMarkedBlocks && any(markers_, occurs)) {
    marked_blocks_.push_back(index);
  }
  blocks_.emplace(index, std::move(block));
}

std::size_t StreamSource::read(std::uint64_t offset, char* out, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const std::uint64_t at = offset + done;
    while (at >= pulled_ && !ended_) pull_block();
    if (at >= pulled_) break;
    const std::size_t step = std::min({size - done, kBlockBytes - at % kBlockBytes, pulled_ - at});
    if (const auto block = blocks_.find(at / kBlockBytes); block != blocks_.end()) {
      std::memcpy(out + done, block->second.data() + at % kBlockBytes, step);
    } else {
      std::memset(out + done, 0, step);
    }
    done += step;
  }
  return done;
}

std::uint64_t StreamSource::size() {
  while (!ended_) pull_block();
  return pulled_;
}

std::unique_ptr<Source> StreamSource::slice(Range range) {
  // A stream of its own, because what is worth keeping is relative to the part.
  return std::make_unique<StreamSource>([this, range](char* out, std::size_t size) mutable {
    const std::size_t got = read(range.offset, out, std::min(size, range.size));
    range = {range.offset + got, range.size - got};
    return got;
  });
}

}  // namespace cuprobe
