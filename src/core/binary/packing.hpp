// Packages and compressed files, by their first bytes. The loader library only names them, so that
// none passes for a file without device code. The survey library opens them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <cuprobe/binary.hpp>

#include "core/base/limits.hpp"

namespace cuprobe {

enum class Packing {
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
  large_rpm,
  apptainer,
  singularity,
  squashfs,
  app_image,
  makeself,
  driver_installer,
  conda_installer,
  script_with_payload,
  split_zip,
  xar,
  wim,
  qcow,
  erofs,
  ext,
  lzop,
  lrzip,
};

/// What to call it in a sentence: "an RPM package".
const char* to_string(Packing packing);

/// What identify() calls it.
Format format_of(Packing packing);

/// No signature lies further into a file.
constexpr std::size_t kPackingHeadBytes = 64 * kKiB;

/// Whether the first few KiB leave it open: a payload may follow a script, and the signature of an
/// ISO image follows its boot area.
bool needs_longer_head(std::string_view head);

bool is_shell_script(std::string_view head);

/// Empty for a file that is not packed.
std::optional<Packing> recognise_packing(std::string_view head);

}  // namespace cuprobe
