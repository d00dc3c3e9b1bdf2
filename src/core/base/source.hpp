#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <string_view>
#include <vector>

#include <cuprobe/result.hpp>

namespace cuprobe {

// Inside the library a failure is thrown, which keeps the parsers free of error plumbing.
// guarded() turns it into a Result at the public boundary.

struct Failure {
  ErrorCode code;
  std::string cause;
};

[[noreturn]] void fail(ErrorCode code, std::string cause);
[[noreturn]] void fail_damaged(std::uint64_t offset, const std::string& cause);
/// The text of an `errno` value, without strerror's shared buffer.
std::string system_message(int error);

template <class Work>
auto guarded(const std::string& path, Work work) -> Result<decltype(work())> {
  try {
    return work();
  } catch (Failure& failure) {
    return Error{failure.code, path, std::move(failure.cause)};
  } catch (const std::bad_alloc&) {
    return Error{ErrorCode::unavailable, path, "out of memory"};
  }
}

/// What `work` gives, or `fallback` where it fails.
template <class T, class Work>
T guarded_or(T fallback, Work work) {
  auto done = guarded("", work);
  return done ? T(std::move(*done)) : std::move(fallback);
}

/// For work that gives nothing. Empty where it succeeds.
template <class Work>
std::optional<Error> failure_of(Work work) {
  const auto done = guarded("", [&] {
    work();
    return true;
  });
  return done ? std::nullopt : std::optional(done.error());
}

// What an input may ask of us. docs/inputs.md lists the same limits for users.

namespace limits {

/// One image, stored or expanded. The largest real one known expands to 135 MB.
constexpr std::size_t kImageBytes = std::size_t{1} << 30;
/// A cubin outside any container is listed only up to this size, since it is held whole.
constexpr std::size_t kEmbeddedCubinBytes = std::size_t{16} << 20;
/// Section headers, relocations, names and the like.
constexpr std::size_t kTableBytes = std::size_t{256} << 20;
/// cuFFT, the largest known, has 23,984 of each.
constexpr std::size_t kContainers = 1'000'000;
constexpr std::size_t kImages = 2'000'000;
/// Real files name about 20. The bound keeps every list of targets short.
constexpr std::size_t kDistinctTargets = 512;
constexpr std::size_t kNeededLibraries = 4096;
/// Longer names are cut.
constexpr std::size_t kNameBytes = 4096;
/// Saved `devices` documents, in one text.
constexpr std::size_t kSavedBytes = std::size_t{256} << 20;
/// One of them. A device takes 8 KB.
constexpr std::size_t kSavedDocumentBytes = std::size_t{1} << 20;

/// In one object. A device has about 160 attributes.
constexpr std::size_t kSavedKeys = 2048;
constexpr std::size_t kSavedNodes = 100'000;

}  // namespace limits

// The checked primitives under every parser.

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;

/// Refuses one library more than limits::kNeededLibraries.
void check_library_count(std::size_t count);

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

void fail_if_stopped(const std::atomic<bool>& stop);

/// Fails once `stop` is set, which ends whatever is reading it.
class StoppableSource final : public Source {
 public:
  StoppableSource(Source& source, const std::atomic<bool>& stop) : source_(source), stop_(stop) {}
  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override {
    fail_if_stopped(stop_);
    return source_.read(offset, out, size);
  }
  std::uint64_t size() override { return source_.size(); }

 private:
  Source& source_;
  const std::atomic<bool>& stop_;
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
