#include "core/binary/window.hpp"

#include "core/base/text.hpp"
#include "core/os/byte_pairs.hpp"

namespace cuprobe {
namespace {

/// Fits the processor's cache, and makes the cost of a system call small.
constexpr std::size_t kSearchBytes = 128 * kKiB;
/// After a jump, an entry's header is all that is wanted. A run of small images is read in ever
/// larger steps.
constexpr std::size_t kLeastAhead = 256;
constexpr std::size_t kMostAhead = 8 * kKiB;

std::size_t find_plainly(std::string_view bytes, const Markers& markers) {
  const std::size_t first = bytes.find(markers.first);
  if (markers.second.data() == markers.first.data()) return first;
  return std::min(first, bytes.find(markers.second));
}

/// A block is held until the next has been looked at, which may ask for its neighbours.
[[maybe_unused]] constexpr std::uint64_t kRecentBlocks = 2;
/// Each block is stored behind the last bytes of the one before, since a marker can lie in both.
[[maybe_unused]] constexpr std::size_t kSeamBytes = kLongestMarker;

}  // namespace

std::size_t find_marker(std::string_view bytes, const Markers& markers) {
  // Most of a scan's time is spent here. Wherever a marker starts, either its bytes 1 and 2 or its
  // bytes 2 and 3 fall on an even offset. Testing for those pairs is several times faster than
  // memmem, and few steps need a closer look.
  const BytePairs pairs{
      load<std::uint16_t>(markers.first, 1), load<std::uint16_t>(markers.first, 2),
      load<std::uint16_t>(markers.second, 1), load<std::uint16_t>(markers.second, 2)};
  const std::size_t overhang = markers.longest() - 1;
  const std::size_t steps = (bytes.size() - std::min(bytes.size(), overhang)) / kPairStepBytes;
  for (std::size_t step = 0; step < steps; ++step) {
    step += steps_without(pairs, bytes.data() + step * kPairStepBytes + 2, steps - step);
    if (step == steps) break;
    const std::size_t at = step * kPairStepBytes;
    const std::size_t found = find_plainly(bytes.substr(at, kPairStepBytes + overhang), markers);
    if (found < kPairStepBytes) return at + found;
  }
  const std::size_t rest = steps * kPairStepBytes;
  const std::size_t found = find_plainly(bytes.substr(rest), markers);
  return found == std::string_view::npos ? found : rest + found;
}

void keep_around(Source& source, std::string_view marker, std::uint64_t from) {
  const auto occurs = [marker, from](std::uint64_t end, std::string_view bytes) {
    return end > from && find_marker(bytes, marker) != std::string_view::npos;
  };
  source.keep_where(occurs, 6 * kMiB);
}

char* Scratch::reserve(std::size_t size, std::size_t kept) {
  if (size > capacity_) {
    decltype(data_) larger(new char[size]);
    if (kept > 0) std::memcpy(larger.get(), data_.get(), kept);
    data_ = std::move(larger);
    capacity_ = size;
  }
  return data_.get();
}

std::string_view Window::peek(std::uint64_t offset, std::size_t size) {
  if (offset >= end_) return {};
  const std::size_t have = held_.holds(offset) ? held_.end() - offset : 0;
  if (have < size) {
    if (have > 0) std::memmove(buffer_.data(), buffer_.data() + (offset - held_.offset), have);
    const bool goes_on = have > 0 || offset == held_.end();
    ahead_ = goes_on ? std::clamp(ahead_ * 2, kLeastAhead, kMostAhead) : kLeastAhead;
    // After a search's long step, whatever was read ahead would only have to be moved.
    const std::size_t ahead = size > kSearchBytes / 2 ? 0 : ahead_;
    const std::size_t wanted = std::min<std::uint64_t>(size + ahead, end_ - offset);
    held_ = {offset, have};
    char* data = buffer_.reserve(std::max(wanted, kSearchBytes + kMostAhead), have);
    held_.size += source_.read(offset + have, data + have, wanted - have);
  }
  return clip({buffer_.data(), held_.size}, {offset - held_.offset, size});
}

std::optional<std::uint64_t> Window::find(const Markers& markers, std::uint64_t offset,
                                          std::uint64_t end) {
  const std::size_t overhang = markers.longest() - 1;
  // The next container is usually close, and reading far ahead would copy payloads that we skip.
  for (std::size_t size = 64; offset < end; size = std::min(size * 8, kSearchBytes)) {
    const std::size_t starts = std::min<std::uint64_t>(size - overhang, end - offset);
    const std::string_view bytes = peek(offset, starts + overhang);
    const std::size_t found = find_marker(bytes, markers);
    if (found < starts) return offset + found;
    if (bytes.size() <= starts) break;
    offset += starts;
  }
  return std::nullopt;
}

#ifndef CUPROBE_TWO_FILES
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
#endif

}  // namespace cuprobe
