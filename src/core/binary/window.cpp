// Buffers a Source, and searches it for markers.
#include "core/binary/window.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/source.hpp"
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

void keep_before(Source& source, Range table, std::uint64_t bytes) {
  const std::uint64_t before = std::min(table.offset, bytes);
  source.keep({table.offset - before, before + table.size});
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

}  // namespace cuprobe
