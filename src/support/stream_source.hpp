#pragma once

#include <map>
#include <vector>

#include <cuprobe/inspect.hpp>

#include "support/source.hpp"
#include "support/window.hpp"

namespace cuprobe {

/// A stream that looks like a file to a parser that moves forward. Going back works for the head
/// and for what the parser asked to keep; everything else that has passed reads as zeros.
class StreamSource final : public Source {
 public:
  /// Can always be read again.
  static constexpr std::uint64_t kHeadBytes = 16 * kMiB;

  explicit StreamSource(StreamReader reader) : reader_(std::move(reader)) {}

  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override;
  std::uint64_t size() override;
  std::unique_ptr<Source> slice(Range range) override;
  void keep(Range range) override { ranges_.push_back(range); }
  void keep_around(std::string_view marker, std::uint64_t from) override {
    markers_.push_back({marker, from});
  }

 private:
  struct Marker {
    std::string_view text;
    std::uint64_t from;
  };

  void pull_block();
  bool is_wanted(std::uint64_t block) const;

  StreamReader reader_;
  std::uint64_t pulled_ = 0;
  bool ended_ = false;
  std::map<std::uint64_t, Scratch> blocks_;
  std::vector<Range> ranges_{{0, kHeadBytes}};
  std::vector<Marker> markers_;
  std::vector<std::uint64_t> marked_blocks_;
};

}  // namespace cuprobe
