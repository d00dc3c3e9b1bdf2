// The only calls of zstd and LZ4.
#include "core/binary/decompressor.hpp"

#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <cuprobe/binary.hpp>

namespace cuprobe {
namespace {

/// Lack of memory says nothing about the data.
bool succeeded(std::size_t zstd_result) {
  if (ZSTD_getErrorCode(zstd_result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  return ZSTD_isError(zstd_result) == 0;
}

}  // namespace

struct Decompressor::ZstdContext {
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> handle{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

Decompressor::ZstdContext& Decompressor::zstd() {
  if (!zstd_) {
    auto context = std::make_shared<ZstdContext>();
    if (!context->handle) throw std::bad_alloc();
    // An image is one frame whose window may be all of it, so this allows limits::kImageBytes.
    ZSTD_DCtx_setParameter(context->handle.get(), ZSTD_d_windowLogMax, 30);
    zstd_ = std::move(context);
  }
  return *zstd_;
}

bool Decompressor::frame_may_expand_to(std::string_view start, std::uint64_t size) {
  const auto stated = ZSTD_getFrameContentSize(start.data(), start.size());
  return stated == size || stated == ZSTD_CONTENTSIZE_UNKNOWN;
}

std::optional<std::string_view> Decompressor::expand(Compression compression,
                                                     std::string_view payload, std::size_t size) {
  if (compression == Compression::none) return payload;
  char* out = output_.reserve(size);
  const bool whole =
      compression == Compression::zstd
          ? ZSTD_decompressDCtx(zstd().handle.get(), out, size, payload.data(), payload.size()) ==
                size
          : LZ4_decompress_safe(payload.data(), out, static_cast<int>(payload.size()),
                                static_cast<int>(size)) == static_cast<int>(size);
  return whole ? std::optional(std::string_view(out, size)) : std::nullopt;
}

std::optional<std::string_view> Decompressor::expand_prefix(Compression compression,
                                                            std::string_view payload,
                                                            std::size_t size) {
  if (compression == Compression::none) return payload.substr(0, size);
  char* out = output_.reserve(size);
  bool whole = false;
  if (compression == Compression::zstd) {
    ZSTD_DCtx_reset(zstd().handle.get(), ZSTD_reset_session_only);
    ZSTD_inBuffer input{payload.data(), payload.size(), 0};
    ZSTD_outBuffer output{out, size, 0};
    whole = succeeded(ZSTD_decompressStream(zstd().handle.get(), &output, &input)) &&
            output.pos == size;
  } else {
    const auto wanted = static_cast<int>(size);
    whole = LZ4_decompress_safe_partial(payload.data(), out, static_cast<int>(payload.size()),
                                        wanted, wanted) == wanted;
  }
  return whole ? std::optional(std::string_view(out, size)) : std::nullopt;
}

}  // namespace cuprobe
