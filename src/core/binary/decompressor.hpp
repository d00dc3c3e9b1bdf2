// Undoes the compression of a fatbinary's images.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <cuprobe/binary.hpp>

#include "core/binary/window.hpp"

namespace cuprobe {

/// Expands images into one buffer. A result is valid until the next call, and empty for bad data.
class Decompressor {
 public:
  /// Exactly `size` bytes from a whole payload.
  std::optional<std::string_view> expand(Compression compression, std::string_view payload,
                                         std::size_t size);
  /// The first `size` bytes, from as much of the payload as they may take.
  std::optional<std::string_view> expand_prefix(Compression compression, std::string_view payload,
                                                std::size_t size);

  /// Whether `start`, the first bytes of a zstd frame, agrees that it expands to `size`.
  static bool frame_may_expand_to(std::string_view start, std::uint64_t size);

 private:
  struct ZstdContext;
  ZstdContext& zstd();

  std::shared_ptr<ZstdContext> zstd_;  ///< Made on first use.
  Scratch output_;
};

}  // namespace cuprobe
