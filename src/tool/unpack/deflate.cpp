#include "tool/unpack/deflate.hpp"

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
std::unique_ptr<Inflater> open_with(Stream& packed) {
  return std::make_unique<Library>(packed);
}

class ZlibInflater final : public Inflater {
 public:
  explicit ZlibInflater(Stream& packed) : Inflater(packed) {
    if (inflateInit2(&state_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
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
  decltype(&crc32_gzip_refl) crc32 = nullptr;

  bool is_loaded() const { return init != nullptr && inflate != nullptr && crc32 != nullptr; }
};

const Isal& isal() {
  static const Isal loaded = [] {
    Isal calls;
    const SharedLibrary library = SharedLibrary::open(kName);
    if (library.handle != nullptr) {
      calls.init = reinterpret_cast<decltype(calls.init)>(library.symbol("isal_inflate_init"));
      calls.inflate = reinterpret_cast<decltype(calls.inflate)>(library.symbol("isal_inflate"));
      calls.crc32 = reinterpret_cast<decltype(calls.crc32)>(library.symbol("crc32_gzip_refl"));
    }
    log::debug("inflating with ", calls.is_loaded() ? kName : "zlib");
    return calls;
  }();
  return loaded;
}

class IsalInflater final : public Inflater {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing 85 KB would double small
  // members' time.
  explicit IsalInflater(Stream& packed) : Inflater(packed) { isal().init(&state_); }

 private:
  Step step(std::string_view input, char* output, std::size_t size) override {
    // It does not write to its input.
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(output);
    state_.avail_out = static_cast<std::uint32_t>(size);
    Step done;
    done.is_corrupt = isal().inflate(&state_) < ISAL_DECOMP_OK;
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

  inflate_state state_;
};

std::uint32_t isal_crc32(std::uint32_t crc, std::string_view bytes) {
  return isal().crc32(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

constexpr Deflate kIsal{open_with<IsalInflater>, isal_crc32};
#endif
#endif

// gzip's format is RFC 1952.

constexpr std::string_view kGzipMagic = "\x1F\x8B\x08";
constexpr std::size_t kGzipHeaderBytes = 10;
constexpr std::size_t kFlagsAt = 3;
constexpr int kHasHeaderCrc = 2;
constexpr int kHasExtra = 4;
constexpr int kHasFileName = 8;
constexpr int kHasComment = 16;

class GzipReader {
 public:
  explicit GzipReader(Stream& packed) : packed_(packed) {}

  std::size_t read(char* buffer, std::size_t size) {
    while (member_ || start_member()) {
      if (const std::size_t got = member_->read(buffer, size); got > 0) {
        crc_ = deflate_.crc32(crc_, {buffer, got});
        size_ += static_cast<std::uint32_t>(got);
        return got;
      }
      end_member();
    }
    return 0;
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view bytes = packed_.peek(size);
    packed_.skip(bytes.size());
    if (bytes.size() < size) packed_.fail_here("its gzip stream is cut short");
    return bytes;
  }

  void skip_text() {
    while (take(1)[0] != '\0') {
    }
  }

  /// False at the end.
  bool start_member() {
    if (packed_.skip_zeros()) return false;
    if (packed_.peek(kGzipMagic.size()) != kGzipMagic) {
      packed_.fail_here("something else follows its gzip stream");
    }
    const int flags = static_cast<unsigned char>(take(kGzipHeaderBytes)[kFlagsAt]);
    if ((flags & kHasExtra) != 0) take(load<std::uint16_t>(take(2)));
    if ((flags & kHasFileName) != 0) skip_text();
    if ((flags & kHasComment) != 0) skip_text();
    if ((flags & kHasHeaderCrc) != 0) take(2);
    member_ = deflate_.open(packed_);
    crc_ = 0;
    size_ = 0;
    return true;
  }

  void end_member() {
    member_.reset();
    const std::string_view trailer = take(8);
    if (load<std::uint32_t>(trailer) != crc_ || load<std::uint32_t>(trailer, 4) != size_) {
      packed_.fail_here("its gzip checksum is wrong");
    }
  }

  Stream& packed_;
  const Deflate& deflate_ = *best_deflate();
  std::unique_ptr<Inflater> member_;
  std::uint32_t crc_ = 0;
  std::uint32_t size_ = 0;  ///< It wraps around, as the trailer's does.
};

}  // namespace

std::size_t Inflater::read(char* buffer, std::size_t size) {
  constexpr std::size_t kMaxStepBytes = 16 * kMiB;
  while (!ended_) {
    const std::string_view input = packed_.peek_some().substr(0, kMaxStepBytes);
    const Step done = step(input, buffer, std::min(size, kMaxStepBytes));
    packed_.skip(done.taken);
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
