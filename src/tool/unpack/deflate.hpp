// Deflate, which zip and gzip both use. Nearly all of the time that a wheel takes is spent here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <cuprobe/inspect.hpp>

#include "tool/unpack/stream.hpp"

namespace cuprobe {

/// What stands around a deflate stream. For gzip, the library reads the header and checks the sum.
enum class Framing { none, gzip };

/// Expands one deflate stream, and leaves `packed` at the byte after it.
class Inflater {
 public:
  explicit Inflater(Stream& packed) : packed_(packed) {}
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  virtual ~Inflater() = default;

  /// 0 at the end. Fails where the data is corrupt or cut short.
  std::size_t read(char* buffer, std::size_t size);

 protected:
  struct Step {
    std::size_t taken = 0;
    std::size_t given = 0;
    bool is_last = false;
    bool is_corrupt = false;
    bool has_wrong_checksum = false;
    std::string overshoot;  ///< Bytes that the last step took, but that follow the stream.
  };

 private:
  /// Both sizes fit 32 bits.
  virtual Step step(std::string_view input, char* output, std::size_t size) = 0;

  Stream& packed_;
  bool ended_ = false;
};

/// Adds bytes to a CRC-32, which starts at 0.
using Crc32 = std::uint32_t (*)(std::uint32_t crc, std::string_view bytes);

/// The calls of one library: zlib or ISA-L.
struct Deflate {
  std::unique_ptr<Inflater> (*open)(Stream& packed, Framing framing);
  Crc32 crc32;
};

/// The fastest library that can be loaded. Null in a build that opens no packages.
const Deflate* best_deflate();

/// Expands gzip members that lie end to end, with or without zeros between and after them. Unlike
/// libarchive, it checks each one's checksum. Only where there is a best_deflate().
StreamReader open_gzip(Stream& packed);

}  // namespace cuprobe
