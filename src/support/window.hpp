#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "support/source.hpp"

namespace cuprobe {

/// Where `marker`, of at least four bytes, first occurs in `bytes`; npos if nowhere.
std::size_t find_marker(std::string_view bytes, std::string_view marker);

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
  explicit Window(Source& source) : source_(source) {}

  /// Up to `size` bytes, valid until the next call.
  std::string_view peek(std::uint64_t offset, std::size_t size);
  /// The first `marker` that starts in [offset, end).
  std::optional<std::uint64_t> find(std::string_view marker, std::uint64_t offset,
                                    std::uint64_t end = UINT64_MAX);

 private:
  Source& source_;
  Scratch buffer_;
  Range held_;
};

}  // namespace cuprobe
