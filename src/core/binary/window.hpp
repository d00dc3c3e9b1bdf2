// A buffered view of a Source, in which markers can be searched for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/base/source.hpp"

namespace cuprobe {

/// What to search for: one run of at least four bytes, or either of two in the same pass.
struct Markers {
  constexpr Markers(std::string_view only) : first(only), second(only) {}
  constexpr Markers(std::string_view one, std::string_view other) : first(one), second(other) {}

  std::size_t longest() const { return std::max(first.size(), second.size()); }

  std::string_view first;
  std::string_view second;
};

/// Where a marker first occurs in `bytes`; npos if nowhere.
std::size_t find_marker(std::string_view bytes, const Markers& markers);

/// Has a stream keep what lies near a marker, from an offset on. The marker must outlive it.
void keep_around(Source& source, std::string_view marker, std::uint64_t from = 0);
constexpr std::size_t kLongestMarker = 16;

/// Has a stream keep a table, and that many bytes before it.
void keep_before(Source& source, Range table, std::uint64_t bytes);

/// Storage that is not cleared, so that only the pages in use become resident.
class Scratch {
 public:
  /// At least `size` bytes, the first `kept` of them as they were.
  char* reserve(std::size_t size, std::size_t kept = 0);
  char* data() { return data_.get(); }

 private:
  std::unique_ptr<char[]> data_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t capacity_ = 0;
};

/// A buffered view of a Source. While offsets do not go back, no byte is read twice, which is what
/// lets one parser serve files and streams.
class Window {
 public:
  /// Nothing from `end` on is read, not even ahead: a stream may have dropped it.
  explicit Window(Source& source, std::uint64_t end = UINT64_MAX) : source_(source), end_(end) {}

  /// Up to `size` bytes, valid until the next call.
  std::string_view peek(std::uint64_t offset, std::size_t size);
  /// The first marker that starts in [offset, end).
  std::optional<std::uint64_t> find(const Markers& markers, std::uint64_t offset,
                                    std::uint64_t end = UINT64_MAX);

 private:
  Source& source_;
  std::uint64_t end_;
  Scratch buffer_;
  Range held_;
  std::size_t ahead_ = 0;  ///< How much more than asked for was read last.
};

}  // namespace cuprobe
