// Holds the blocks of a stream that a parser has asked to keep, and drops the others.
#include "core/binary/stream_source.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include <cuprobe/result.hpp>

#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/window.hpp"

namespace cuprobe {
namespace {

/// A block is held until the next has been looked at, which may ask for its neighbours.
constexpr std::uint64_t kRecentBlocks = 2;
/// Each block is stored behind the last bytes of the one before, since a marker can lie in both.
constexpr std::size_t kSeamBytes = kLongestMarker;

}  // namespace

void StreamSource::keep_where(BlockTest test, std::uint64_t most_bytes) {
  rules_.push_back({std::move(test), most_bytes / window_.block_bytes});
}

bool StreamSource::is_wanted(std::uint64_t block) const {
  if (blocks_.size() > window_.most_bytes / window_.block_bytes) return false;
  const Range bytes{block * window_.block_bytes, window_.block_bytes};
  const auto overlaps = [&](Range kept) {
    return kept.holds(bytes.offset) || (kept.size > 0 && bytes.holds(kept.offset));
  };
  return marked_blocks_.count(block) > 0 || any(ranges_, overlaps);
}

void StreamSource::apply_rules(std::uint64_t block, std::string_view bytes) {
  for (Rule& rule : rules_) {
    if (rule.blocks_left == 0 || !rule.test(pulled_, bytes)) continue;
    for (const std::uint64_t beside : {block - 1, block, block + 1}) {
      const bool is_new = marked_blocks_.insert(beside).second;
      if (is_new && rule.blocks_left > 0) --rule.blocks_left;
    }
  }
}

void StreamSource::pull_block(bool is_jumped_over) {
  const std::size_t block_bytes = window_.block_bytes;
  const std::uint64_t index = pulled_ / block_bytes;
  Scratch block;
  if (index >= kRecentBlocks && !is_wanted(index - kRecentBlocks)) {
    block = std::move(blocks_.extract(index - kRecentBlocks).mapped());
  }
  char* seam = block.reserve(kSeamBytes + block_bytes);
  char* data = seam + kSeamBytes;
  std::size_t filled = 0;
  while (filled < block_bytes && !ended_) {
    const std::size_t got = reader_(data + filled, block_bytes - filled);
    ended_ = got == 0 || got > block_bytes - filled;
    if (!ended_) filled += got;
  }
  pulled_ += filled;
  if (index > 0 && pulled_ >= window_.head_bytes && !is_jumped_over) {
    std::memcpy(seam, blocks_.at(index - 1).data() + block_bytes, kSeamBytes);
    apply_rules(index, {seam, kSeamBytes + filled});
  }
  blocks_.emplace(index, std::move(block));
}

std::size_t StreamSource::read(std::uint64_t offset, char* out, std::size_t size) {
  const std::size_t block_bytes = window_.block_bytes;
  std::size_t done = 0;
  while (done < size) {
    const std::uint64_t at = offset + done;
    while (at >= pulled_ && !ended_) pull_block(at - pulled_ >= block_bytes);
    if (at >= pulled_) break;
    const auto block = blocks_.find(at / block_bytes);
    if (block == blocks_.end()) {
      throw Dropped{{ErrorCode::unreadable,
                     cat("it cannot be read in one pass, since the bytes at offset ", hex(at),
                         " are needed after they have gone by: unpack it, and read it as a file")}};
    }
    const std::size_t within = at % block_bytes;
    const auto step = std::min<std::uint64_t>({size - done, block_bytes - within, pulled_ - at});
    std::memcpy(out + done, block->second.data() + kSeamBytes + within, step);
    done += step;
  }
  return done;
}

std::uint64_t StreamSource::size() {
  while (!ended_) pull_block(false);
  return pulled_;
}

std::unique_ptr<Source> StreamSource::slice(Range range) {
  // A stream of its own, because what is worth keeping is relative to the part.
  const auto read_part = [this, range](char* out, std::size_t size) mutable {
    const std::size_t got = read(range.offset, out, std::min<std::uint64_t>(size, range.size));
    range = {range.offset + got, range.size - got};
    return got;
  };
  return std::make_unique<StreamSource>(read_part, window_);
}

}  // namespace cuprobe
