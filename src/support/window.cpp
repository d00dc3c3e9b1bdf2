#include "support/window.hpp"

#include <algorithm>
#include <array>

namespace cuprobe {
namespace {

// Compiles to SSE2 or NEON.
using Lanes = std::uint16_t __attribute__((vector_size(16)));

template <class T>
T unaligned(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace

std::size_t find_marker(std::string_view bytes, std::string_view marker) {
  // Most of a scan's time is spent here. Wherever the marker starts, one of two pairs of its bytes
  // falls on an even offset. Testing for those, 64 bytes a step, is several times faster than
  // memmem, and few steps need a closer look.
  constexpr std::size_t kStep = 4 * sizeof(Lanes);
  const Lanes if_odd = Lanes{} + unaligned<std::uint16_t>(&marker[1]);
  const Lanes if_even = Lanes{} + unaligned<std::uint16_t>(&marker[2]);
  const auto candidates = [&](const char* from) {
    const auto pairs = unaligned<Lanes>(from + 2);
    return (pairs == if_odd) | (pairs == if_even);
  };
  std::size_t at = 0;
  for (; at + kStep + marker.size() <= bytes.size(); at += kStep) {
    const char* step = bytes.data() + at;
    const auto hits =
        candidates(step) | candidates(step + 16) | candidates(step + 32) | candidates(step + 48);
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &hits, sizeof hits);
    if ((halves[0] | halves[1]) == 0) continue;
    const auto found = bytes.substr(at, kStep + marker.size() - 1).find(marker);
    if (found != std::string_view::npos) return at + found;
  }
  return bytes.find(marker, at);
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
  const std::size_t have = held_.holds(offset) ? held_.offset + held_.size - offset : 0;
  if (have < size) {
    if (have > 0) std::memmove(buffer_.data(), buffer_.data() + (offset - held_.offset), have);
    // Enough for an entry's header and a small image in one system call.
    const std::size_t wanted = std::max(size, 2 * kKiB);
    char* data = buffer_.reserve(std::max(wanted, 128 * kKiB), have);
    held_ = {offset, have};
    held_.size += source_.read(offset + have, data + have, wanted - have);
  }
  return clip({buffer_.data(), held_.size}, {offset - held_.offset, size});
}

std::optional<std::uint64_t> Window::find(std::string_view marker, std::uint64_t offset,
                                          std::uint64_t end) {
  // The next container is usually close, and reading far ahead would copy payloads that we skip.
  for (std::size_t step = 64; offset < end; step = std::min(step * 8, 128 * kKiB)) {
    const std::string_view bytes = peek(offset, step);
    const std::size_t found = find_marker(bytes, marker);
    if (found != std::string_view::npos && offset + found < end) return offset + found;
    if (bytes.size() < step) break;
    offset += step - marker.size() + 1;
  }
  return std::nullopt;
}

}  // namespace cuprobe
