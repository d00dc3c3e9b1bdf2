// Zips, by their central directory. It alone says which members a zip has, and it lets them be read
// in any order. libarchive can do neither on two threads, nor inflate with ISA-L.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/inspect.hpp>

#include "core/base/source.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {

struct ZipMember {
  std::string name;
  Member::Type type = Member::Type::file;  ///< A symbolic link's target is its data.
  std::uint64_t size_bytes = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t offset = 0;  ///< Of its header.
  std::uint32_t crc = 0;
  std::uint16_t method = 0;
  bool is_encrypted = false;
};

struct ZipDirectory {
  std::vector<ZipMember> members;
  std::uint64_t start = 0;  ///< What lies before this offset is no part of the zip.
};

/// Whether a file whose last bytes are `tail` ends as a zip does.
bool ends_as_zip(std::string_view tail);
/// As much of a file's end as ends_as_zip() should get, where nothing else suggests a zip.
constexpr std::size_t kZipTailBytes = 256;

/// Fails where it is missing or damaged.
ZipDirectory read_zip_directory(Source& zip);
/// The same for a zip that can be read only once, after its members have passed.
std::vector<ZipMember> read_zip_directory(Stream& rest);

/// The member's data, which fails where its size or checksum is wrong. Only where there is a
/// best_deflate(). Several members of one file can be read at once.
StreamReader open_zip_member(Source& zip, const ZipMember& member);

}  // namespace cuprobe
