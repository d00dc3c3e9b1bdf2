// Packages and compressed files, by their first bytes. The loader library only names them, so that
// none passes for a file without device code. The survey library opens them.
#pragma once

#include <cuprobe/binary.hpp>

#include "core/base/source.hpp"

namespace cuprobe {

/// The way to open a file.
enum class Packing {
  // These hold members.
  zip,
  tar,
  cpio,
  deb,
  iso9660,
  seven_zip,
  rar,
  rar5,
  cab,
  lha,
  warc,
  // These wrap one stream.
  gzip,
  bzip2,
  xz,
  lzma,
  lzip,
  zstd,
  lz4,
  compress,
  uuencode,
  rpm,
  /// Only another program opens it.
  closed,
};

/// What a kind of file is used for, from the least to the most likely to hold code.
enum class Purpose { data, archive, software };

struct PackedFormat {
  Packing packing;
  Format format;  ///< What identify() calls it.
  Purpose purpose;
  const char* name;     ///< "an RPM package"
  const char* command;  ///< Unpacks it, with `%` for the file.
};

/// No signature lies further into a file.
constexpr std::size_t kPackingHeadBytes = 64 * kKiB;

/// Whether the first few KiB leave it open: a payload may follow a script, and the signature of an
/// ISO image follows its boot area.
bool needs_longer_head(std::string_view head);

/// Null for a file that is not packed.
const PackedFormat* find_packing(std::string_view head);

/// For a script so long that only the file's end shows its payload. Null for any other file.
const PackedFormat* find_late_payload(std::string_view head, std::string_view tail);

/// For a zip that only its end gives away, because it stands behind other data.
const PackedFormat& zip_format();

}  // namespace cuprobe
