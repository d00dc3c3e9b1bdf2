#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include <cuprobe/binary.hpp>

#include "support/window.hpp"

struct ZSTD_DCtx_s;

namespace cuprobe {

/// Expands images into one buffer. A result is valid until the next call, and empty for bad data.
class Decompressor {
 public:
  /// Exactly `size` bytes from a whole payload.
  std::optional<std::string_view> expand(Compression compression, std::string_view payload,
                                         std::size_t size);
  /// The first `size` bytes, from at least stored_for_prefix(size) of the payload.
  std::optional<std::string_view> expand_prefix(Compression compression, std::string_view payload,
                                                std::size_t size);
  static constexpr std::size_t stored_for_prefix(std::size_t size) { return size + 132 * kKiB; }

  /// Whether a zstd payload's own header agrees that it expands to `size`.
  static bool zstd_header_agrees(std::string_view payload, std::uint64_t size);

 private:
  ZSTD_DCtx_s* zstd();

  std::shared_ptr<ZSTD_DCtx_s> zstd_;
  Scratch output_;
};

}  // namespace cuprobe
