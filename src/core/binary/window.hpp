#pragma once

#include <algorithm>
#include <map>
#include <set>

#include <cuprobe/inspect.hpp>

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

/// Thrown by a read of what a stream has dropped. Nothing is wrong with the input then, so
/// read_binary() answers `unknown`.
struct Dropped : Failure {};

/// How much of a stream is held. Tests shrink it, so that small files lose blocks too.
struct StreamWindow {
  std::size_t block_bytes = 64 * kKiB;
  std::uint64_t head_bytes = 16 * kMiB;  ///< Can always be read again.
  std::uint64_t most_bytes = 52 * kMiB;  ///< Whatever a parser asks to keep.
};

/// A stream that looks like a file to a parser that moves forward. Going back works for the head
/// and for what the parser asked to keep; anywhere else it throws Dropped.
class StreamSource final : public Source {
 public:
  static constexpr std::uint64_t kHeadBytes = StreamWindow().head_bytes;

  explicit StreamSource(StreamReader reader, const StreamWindow& window = {})
      : reader_(std::move(reader)), window_(window), ranges_{{0, window.head_bytes}} {}

  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override;
  std::uint64_t size() override;
  std::unique_ptr<Source> slice(Range range) override;
  bool can_go_back() const override { return false; }
  void keep(Range range) override { ranges_.push_back(range); }
  void keep_where(BlockTest test, std::uint64_t most_bytes) override;

 private:
  struct Rule {
    BlockTest test;
    std::uint64_t blocks_left;
  };

  void pull_block(bool is_jumped_over);
  void apply_rules(std::uint64_t block, std::string_view bytes);
  bool is_wanted(std::uint64_t block) const;

  StreamReader reader_;
  StreamWindow window_;
  std::uint64_t pulled_ = 0;
  bool ended_ = false;
  std::map<std::uint64_t, Scratch> blocks_;
  std::vector<Range> ranges_;
  std::vector<Rule> rules_;
  std::set<std::uint64_t> marked_blocks_;
};

}  // namespace cuprobe
