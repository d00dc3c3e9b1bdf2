// Inflates with ISA-L where it can be loaded, and otherwise with zlib.
#include "tool/unpack/deflate.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>

#include <cuprobe/inspect.hpp>

#include "core/base/limits.hpp"
#include "core/base/log.hpp"
#include "core/base/platform.hpp"
#include "core/base/text.hpp"
#include "core/os/process.hpp"
#include "tool/unpack/stream.hpp"

#ifdef CUPROBE_WITH_ARCHIVES
#define ZLIB_CONST
#include <zlib.h>
#endif
#ifdef CUPROBE_WITH_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#endif

namespace cuprobe {
namespace {

#ifdef CUPROBE_WITH_ARCHIVES
template <class Library>
std::unique_ptr<Inflater> open_with(Stream& packed, Framing framing) {
  return std::make_unique<Library>(packed, framing);
}

class ZlibInflater final : public Inflater {
 public:
  ZlibInflater(Stream& packed, Framing framing) : Inflater(packed) {
    // zlib takes the framing as a change to the window's size.
    const int window_bits = framing == Framing::gzip ? MAX_WBITS + 16 : -MAX_WBITS;
    if (inflateInit2(&state_, window_bits) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibInflater() override { inflateEnd(&state_); }

 private:
  Step step(std::string_view input, char* output, std::size_t size) override {
    state_.next_in = reinterpret_cast<const Bytef*>(input.data());
    state_.avail_in = static_cast<uInt>(input.size());
    state_.next_out = reinterpret_cast<Bytef*>(output);
    state_.avail_out = static_cast<uInt>(size);
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    Step done;
    done.taken = input.size() - state_.avail_in;
    done.given = size - state_.avail_out;
    done.is_last = status == Z_STREAM_END;
    done.is_corrupt = status == Z_DATA_ERROR;
    // Its words are "incorrect data check" and "incorrect length check".
    done.has_wrong_checksum = done.is_corrupt && ends_with(state_.msg, " check");
    return done;
  }

  z_stream state_{};
};

std::uint32_t zlib_crc32(std::uint32_t crc, std::string_view bytes) {
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  return static_cast<std::uint32_t>(crc32(crc, data, static_cast<uInt>(bytes.size())));
}

constexpr Deflate kZlib{open_with<ZlibInflater>, zlib_crc32};

#ifdef CUPROBE_WITH_ISAL
// ISA-L is twice as fast. It is loaded on first use, so that a machine without it merely reads more
// slowly.

constexpr const char* kName = kIsWindows ? "isal.dll"
                              : kIsLinux ? "libisal.so.2"
                                         : "libisal.2.dylib";

struct Isal {
  decltype(&isal_inflate_init) init = nullptr;
  decltype(&isal_inflate) inflate = nullptr;
  decltype(&isal_read_gzip_header) read_gzip_header = nullptr;
  decltype(&crc32_gzip_refl) crc32 = nullptr;

  bool is_loaded() const {
    return init != nullptr && inflate != nullptr && read_gzip_header != nullptr && crc32 != nullptr;
  }
};

const Isal& isal() {
  static const Isal loaded = [] {
    Isal calls;
    const SharedLibrary library = SharedLibrary::open(kName);
    const auto find = [&](auto& call, const char* name) {
      call = reinterpret_cast<std::remove_reference_t<decltype(call)>>(library.symbol(name));
    };
    if (library.handle != nullptr) {
      find(calls.init, "isal_inflate_init");
      find(calls.inflate, "isal_inflate");
      find(calls.read_gzip_header, "isal_read_gzip_header");
      find(calls.crc32, "crc32_gzip_refl");
    }
    log::debug("inflating with ", calls.is_loaded() ? kName : "zlib");
    return calls;
  }();
  return loaded;
}

class IsalInflater final : public Inflater {
 public:
  IsalInflater(Stream& packed, Framing framing) : Inflater(packed) {
    isal().init(&state_);
    if (framing == Framing::gzip) {
      // isal_inflate() could read the header too, but forgets its flags from one input to the next.
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      unread_header_.emplace();
    }
  }

 private:
  Step step(std::string_view input, char* output, std::size_t size) override {
    // It does not write to its input.
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(output);
    state_.avail_out = static_cast<std::uint32_t>(size);
    int status = ISAL_DECOMP_OK;
    if (unread_header_) status = isal().read_gzip_header(&state_, &*unread_header_);
    if (status == ISAL_DECOMP_OK) {
      unread_header_.reset();
      status = isal().inflate(&state_);
    }
    Step done;
    done.is_corrupt = status < ISAL_DECOMP_OK;
    done.has_wrong_checksum = status == ISAL_INCORRECT_CHECKSUM;
    done.taken = input.size() - state_.avail_in;
    done.given = size - state_.avail_out;
    done.is_last = state_.block_state == ISAL_BLOCK_FINISH;
    if (done.is_last) done.overshoot = whole_bytes_in_hand();
    return done;
  }

  /// It takes its input eight bytes at a time.
  std::string whole_bytes_in_hand() const {
    std::string bytes;
    for (int bit = state_.read_in_length % 8; bit + 8 <= state_.read_in_length; bit += 8) {
      bytes += static_cast<char>(state_.read_in >> bit);
    }
    return bytes;
  }

  inflate_state state_;  ///< Not cleared: its 85 KB would double the time of a small member.
  std::optional<isal_gzip_header> unread_header_;
};

std::uint32_t isal_crc32(std::uint32_t crc, std::string_view bytes) {
  return isal().crc32(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

constexpr Deflate kIsal{open_with<IsalInflater>, isal_crc32};
#endif
#endif

/// Expands one gzip member after another.
class GzipReader {
 public:
  explicit GzipReader(Stream& packed) : packed_(packed) {}

  std::size_t read(char* buffer, std::size_t size) {
    while (member_ || start_member()) {
      if (const std::size_t got = member_->read(buffer, size); got > 0) return got;
      member_.reset();
    }
    return 0;
  }

 private:
  /// False at the end.
  bool start_member() {
    constexpr std::string_view kMagic = "\x1F\x8B\x08";
    if (packed_.skip_zeros()) return false;
    if (packed_.peek(kMagic.size()) != kMagic) {
      packed_.fail_here("something else follows its gzip stream");
    }
    member_ = best_deflate()->open(packed_, Framing::gzip);
    return true;
  }

  Stream& packed_;
  std::unique_ptr<Inflater> member_;
};

}  // namespace

std::size_t Inflater::read(char* buffer, std::size_t size) {
  constexpr std::size_t kMaxStepBytes = 16 * kMiB;
  while (!ended_) {
    const std::string_view input = packed_.peek_some().substr(0, kMaxStepBytes);
    const Step done = step(input, buffer, std::min(size, kMaxStepBytes));
    packed_.skip(done.taken);
    if (done.has_wrong_checksum) packed_.fail_here("its gzip checksum is wrong");
    if (done.is_corrupt) packed_.fail_here("its compressed data is corrupt");
    ended_ = done.is_last;
    if (!done.overshoot.empty()) packed_.put_back(done.overshoot);
    if (done.given > 0) return done.given;
    if (!ended_ && done.taken == 0) packed_.fail_here("its compressed data is cut short");
  }
  return 0;
}

const Deflate* best_deflate() {
#ifdef CUPROBE_WITH_ARCHIVES
#ifdef CUPROBE_WITH_ISAL
  if (isal().is_loaded()) return &kIsal;
#endif
  return &kZlib;
#else
  return nullptr;
#endif
}

StreamReader open_gzip(Stream& packed) {
  return [reader = std::make_shared<GzipReader>(packed)](char* buffer, std::size_t size) {
    return reader->read(buffer, size);
  };
}

}  // namespace cuprobe
