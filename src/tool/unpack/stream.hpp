// The bytes that pass from one level of packing to the next.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/source.hpp"
#include "core/binary/window.hpp"

namespace cuprobe {

/// What an archive's header says of one member.
struct Member {
  enum class Type { file, folder, hard_link, symbolic_link, other };
  std::string name;
  Type type = Type::other;
  std::string link_target;
  std::optional<std::uint64_t> size_bytes;
};

/// Bytes that can be read once, with a look ahead. What its reader throws is kept, not passed on,
/// because libarchive's C frames lie between one stream and the next.
class Stream {
 public:
  /// `expected_bytes` only saves memory, and `offset` is where messages count from.
  explicit Stream(StreamReader pull, std::optional<std::uint64_t> expected_bytes = {},
                  std::uint64_t offset = 0)
      : pull_(std::move(pull)), expected_bytes_(expected_bytes), offset_(offset) {}

  /// 0 at the end, and at a failure.
  std::size_t read(char* buffer, std::size_t size);
  /// The next `size` bytes, or all that are left. Valid until more is pulled.
  std::string_view peek(std::size_t size);
  /// As many of the next bytes as are cheap to have. Empty only at the end.
  std::string_view peek_some();
  /// Passes over bytes that were peeked at.
  void skip(std::size_t size) { begin_ += size; }
  /// Undoes the reading of `bytes`, for a decoder that took more than was its own.
  void put_back(std::string_view bytes);
  /// Passes over zeros, and says whether that reached the end.
  bool skip_zeros();
  /// Reads to the end, since a checksum comes last.
  void drain();

  /// How much its reader has given so far.
  std::uint64_t pulled_bytes() const { return pulled_; }
  /// Why it ended early. It may be set while peeked bytes are still to be read.
  const std::optional<Error>& failure() const { return failure_; }
  /// Throws the stream's own failure, or else damage at its position.
  [[noreturn]] void fail_here(std::string_view cause) const;

 private:
  std::size_t pull(char* buffer, std::size_t size);
  std::string_view ahead() { return {buffer_.data() + begin_, end_ - begin_}; }

  StreamReader pull_;
  std::optional<std::uint64_t> expected_bytes_;
  std::uint64_t offset_;
  Scratch buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t pulled_ = 0;
  bool ended_ = false;
  std::optional<Error> failure_;
};

/// All of it, or one byte more than `most`.
std::string read_up_to(std::uint64_t most, const StreamReader& read);

/// For a file, a pipe such as `<(git show main:baseline.json)`, or "-". It fails for a device.
StreamReader open_stream(const std::string& path);

/// Reads a part of `source`, which must outlive it.
Stream stream_of(Source& source, Range range);

/// Holds one input to the limits on nesting and on growth. Past either, each call fails, since the
/// whole input is then refused. Thread-safe.
class Expansion {
 public:
  /// For a pipe, whose size is what add_input() has counted.
  Expansion() = default;
  explicit Expansion(std::uint64_t input_bytes) : input_bytes_(input_bytes), knows_size_(true) {}

  void add_input(std::uint64_t bytes) { input_bytes_ += bytes; }
  /// Before a package is opened that lies within `depth` others. Compression counts as one.
  void enter(std::size_t depth);
  /// What a package at that depth has given.
  void add(std::size_t depth, std::uint64_t bytes) { check(expanded_bytes_.at(depth) += bytes); }
  void add_member(std::size_t depth) { add(depth, kBytesPerMember); }
  /// Refuses a member by the size that it states, without expanding it.
  void expect(std::uint64_t bytes);

  std::optional<std::string> refusal() const;
  void fail_if_refused() const;

 private:
  static constexpr std::size_t kMaxDepth = 12;
  static constexpr std::uint64_t kBytesPerMember = 1024;

  void check(std::uint64_t bytes);

  std::atomic<std::uint64_t> input_bytes_{0};
  bool knows_size_ = false;
  std::array<std::atomic<std::uint64_t>, kMaxDepth> expanded_bytes_{};
  std::atomic<bool> is_too_deep_{false};
  std::atomic<bool> is_too_large_{false};
};

}  // namespace cuprobe
