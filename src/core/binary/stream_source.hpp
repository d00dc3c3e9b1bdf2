// Bytes that can be read only once, in one pass and bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/inspect.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/source.hpp"
#include "core/binary/window.hpp"

namespace cuprobe {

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
