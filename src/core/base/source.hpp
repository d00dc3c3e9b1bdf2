// Bytes that can be read at an offset, and the checked primitives under every parser.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/base/failure.hpp"

namespace cuprobe {

/// A run of bytes whose numbers come from a file, so nothing here may overflow.
struct Range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  bool holds(std::uint64_t at) const { return at >= offset && at - offset < size; }
  bool fits(std::uint64_t total) const { return offset <= total && size <= total - offset; }
  std::uint64_t end() const { return fits(UINT64_MAX) ? offset + size : UINT64_MAX; }
};

/// Copies a field or a header out of `bytes`, at any alignment.
template <class T>
T load(std::string_view bytes, std::uint64_t offset = 0) {
  if (!Range{offset, sizeof(T)}.fits(bytes.size())) fail_damaged(offset, "a field is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

/// The part of `range` that lies within `bytes`.
inline std::string_view clip(std::string_view bytes, Range range) {
  return range.offset < bytes.size() ? bytes.substr(range.offset, range.size) : std::string_view();
}

/// The NUL-terminated name at `offset`, cut to a length that no real name reaches.
std::string_view name_at(std::string_view table, std::uint64_t offset);

/// Bytes that can be read at an offset: a file, a buffer, a process's memory or a stream.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Fills `out`; fewer than `size` bytes means the end.
  virtual std::size_t read(std::uint64_t offset, char* out, std::size_t size) = 0;
  /// On a stream this reads to the end, so parsers ask late.
  virtual std::uint64_t size() = 0;
  /// A part of this source, with offsets of its own.
  virtual std::unique_ptr<Source> slice(Range range);

  /// False for a stream. It must be told beforehand what will be read again, by the calls below,
  /// which do nothing for other sources.
  virtual bool can_go_back() const { return true; }
  virtual void keep(Range /*range*/) {}
  /// Is given a block of a stream, and the offset of its end.
  using BlockTest = std::function<bool(std::uint64_t end, std::string_view bytes)>;
  /// Keeps the blocks that pass a test, with their neighbours. Blocks that a read jumps over, such
  /// as a container's payloads, are not tested.
  virtual void keep_where(BlockTest /*test*/, std::uint64_t /*most_bytes*/) {}  // NOLINT
  /// Up to `range.size` bytes.
  std::string read_some(Range range);
  /// All of `range`, or a failure that names `what`.
  std::string read_all(Range range, const char* what);
  /// The NUL-terminated text at `offset`, cut to `longest`.
  std::string read_name(std::uint64_t offset, std::size_t longest);

  template <class T>
  T read_value(std::uint64_t offset, const char* what) {
    return load<T>(read_all({offset, sizeof(T)}, what));
  }

  template <class T>
  std::vector<T> read_array(Range range, const char* what) {
    const std::string bytes = read_all(range, what);
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
    return values;
  }
};

class BufferSource final : public Source {
 public:
  explicit BufferSource(std::string_view bytes) : bytes_(bytes) {}
  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override {
    return clip(bytes_, {offset, size}).copy(out, size);
  }
  std::uint64_t size() override { return bytes_.size(); }

 private:
  std::string_view bytes_;
};

}  // namespace cuprobe
