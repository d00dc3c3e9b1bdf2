// The signatures of packages and compressed files.
#include "core/binary/packing.hpp"

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>

#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kTarBlockBytes = 512;

bool has_at(std::string_view head, std::size_t offset, std::string_view bytes) {
  return clip(head, {offset, bytes.size()}) == bytes;
}

/// Old tars, and those that start with a label, have no signature but their header's checksum.
bool has_tar_checksum(std::string_view head) {
  constexpr Range kField{148, 8};
  if (head.size() < kTarBlockBytes) return false;
  const std::string_view digits = trim(clip(head, kField));
  int stated = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), stated, 8);
  if (stated <= 0 || !contains(head.substr(0, kTarBlockBytes), "\0"sv)) return false;
  int sum = 0;
  for (std::size_t at = 0; at < kTarBlockBytes; ++at) {
    sum += kField.holds(at) ? ' ' : static_cast<unsigned char>(head[at]);
  }
  return sum == stated;
}

/// A text may well start with the six digits, but then no name with a NUL follows.
bool has_cpio_fields(std::string_view head) {
  constexpr std::size_t kShortestHeader = 76;
  const std::size_t end = head.find_first_not_of("0123456789abcdefABCDEFX");
  return end >= kShortestHeader && contains(head.substr(0, 4 * kKiB), "\0"sv);
}

/// The signature is only two bytes, so the first name must also end where the header says.
bool has_binary_cpio_name(std::string_view head) {
  constexpr std::size_t kLengthAt = 20;
  constexpr std::size_t kNameAt = 26;
  if (head.size() <= kNameAt) return false;
  const auto first = static_cast<unsigned char>(head[kLengthAt]);
  const auto second = static_cast<unsigned char>(head[kLengthAt + 1]);
  const std::size_t length = head[0] == '\xC7' ? first | second << 8 : second | first << 8;
  return length > 1 && head.find('\0', kNameAt) == kNameAt + length - 1;
}

/// It has no signature: the usual settings, a dictionary of 2^n or 3 * 2^n bytes, a size that is
/// unknown or credible, and the zero with which the data starts.
bool has_lzma_header(std::string_view head) {
  constexpr std::size_t kDataAt = 13;
  if (!has_at(head, kDataAt, "\0"sv)) return false;
  const auto dictionary = load<std::uint32_t>(head, 1);
  const auto size = load<std::uint64_t>(head, 5);
  const std::uint32_t power = dictionary % 3 == 0 ? dictionary / 3 : dictionary;
  if (dictionary < 4 * kKiB || (power & (power - 1)) != 0) return false;
  if (size == UINT64_MAX) return static_cast<unsigned char>(head[0]) < 9 * 5 * 5;
  return head[0] == '\x5D' && size < std::uint64_t{1} << 38;
}

bool has_compress_flags(std::string_view head) {
  const int code_bits = head.size() > 2 ? head[2] & 0x7F : 0;
  return code_bits >= 9 && code_bits <= 16;
}

bool has_uuencode_mode(std::string_view head) {
  std::string_view rest = head.substr(head.find(' ') + 1);
  return consume_number(rest).value_or(0) >= 400 && starts_with(rest, " ") &&
         contains(head.substr(0, kTarBlockBytes), "\n");
}

bool has_lha_method(std::string_view head) {
  constexpr std::size_t kLevelAt = 20;
  return has_at(head, 6, "-") && head.size() > kLevelAt &&
         static_cast<unsigned char>(head[kLevelAt]) <= 3;
}

bool is_bzip2(std::string_view head) {
  return has_at(head, 4, "1AY&SY") || has_at(head, 4, "\x17rE8P\x90");  // Or an empty stream.
}

bool is_shell_with_payload(std::string_view head) {
  return is_shell_script(head) && contains(head, "\0"sv);
}

bool is_skippable_frame(std::string_view head) { return (head[0] & 0xF0) == 0x50; }

/// The signature is only two bytes, so the boot area before it must be empty too.
bool has_empty_boot_area(std::string_view head) { return head.find_first_not_of('\0') >= kKiB; }

bool says_early(std::string_view head, std::string_view words) {
  return contains(head.substr(0, kKiB), words);
}
bool is_makeself(std::string_view head) { return says_early(head, "generated using Makeself"); }
bool is_driver_installer(std::string_view head) { return says_early(head, "\nlabel=\"NVIDIA"); }
bool is_conda_installer(std::string_view head) {
  return says_early(head, "Created by constructor") && is_shell_with_payload(head);
}
bool has_zip_line(std::string_view head) { return contains(head, "\nPK\3\4"); }
/// The high byte of its version number is zero.
bool is_squashfs(std::string_view head) { return has_at(head, 29, "\0"sv); }

struct PackingSignature {
  std::size_t offset;
  std::string_view bytes;
  bool (*confirms)(std::string_view head);
  Packing packing;
};

/// The first signature that matches counts.
constexpr PackingSignature kPackingSignatures[] = {
    {0, "", has_tar_checksum, Packing::tar},
    {0, "PK\3\4", nullptr, Packing::zip},
    {0, "PK\5\6", nullptr, Packing::zip},
    {0, "\x1F\x8B\x08", nullptr, Packing::gzip},
    {0, "\xFD\x37zXZ\0"sv, nullptr, Packing::xz},
    {0, "\x28\xB5\x2F\xFD", nullptr, Packing::zstd},
    {1, "*M\x18", is_skippable_frame, Packing::zstd},  // As pzstd writes it.
    {0, "BZh", is_bzip2, Packing::bzip2},
    {0, "LZIP\1", nullptr, Packing::lzip},
    {0, "\x04\x22\x4D\x18", nullptr, Packing::lz4},
    {0, "\x02\x21\x4C\x18", nullptr, Packing::lz4},
    {0, "\x1F\x9D", has_compress_flags, Packing::compress},
    {0, "begin ", has_uuencode_mode, Packing::uuencode},
    {0, "begin-base64 ", has_uuencode_mode, Packing::uuencode},
    {0, "!<arch>\ndebian-binary", nullptr, Packing::deb},
    {0, "\xED\xAB\xEE\xDB", nullptr, Packing::rpm},
    {0, "07070X", nullptr, Packing::large_rpm},
    {0, "07070", has_cpio_fields, Packing::cpio},
    {0, "\xC7\x71", has_binary_cpio_name, Packing::cpio},
    {0, "\x71\xC7", has_binary_cpio_name, Packing::cpio},
    {0, "7z\xBC\xAF\x27\x1C", nullptr, Packing::seven_zip},
    {0, "Rar!\x1A\7\0"sv, nullptr, Packing::rar},
    {0, "Rar!\x1A\7\1", nullptr, Packing::rar5},
    {0, "MSCF\0\0\0\0"sv, nullptr, Packing::cab},
    {2, "-lh", has_lha_method, Packing::lha},
    {0, "WARC/1.", nullptr, Packing::warc},

    {32, "SIF_MAGIC", nullptr, Packing::apptainer},
    {0, "#!/usr/bin/env run-singularity\n", nullptr, Packing::singularity},
    {0, "hsqs", is_squashfs, Packing::squashfs},
    {0, "#!", is_makeself, Packing::makeself},
    {0, "#!", is_driver_installer, Packing::driver_installer},
    {0, "#!", is_conda_installer, Packing::conda_installer},
    {0, "#!", has_zip_line, Packing::zip},
    {0, "#!", is_shell_with_payload, Packing::script_with_payload},
    {0, "PK\7\x08PK", nullptr, Packing::split_zip},
    {0, "xar!\0"sv, nullptr, Packing::xar},
    {0, "MSWIM\0"sv, nullptr, Packing::wim},
    {0, "QFI\xFB", nullptr, Packing::qcow},
    {1024, "\xE2\xE1\xF5\xE0", nullptr, Packing::erofs},
    {1080, "\x53\xEF", has_empty_boot_area, Packing::ext},
    {0, "\x89LZO\0"sv, nullptr, Packing::lzop},
    {0, "LRZI\0"sv, nullptr, Packing::lrzip},

    {0x8000, "\1CD001", nullptr, Packing::iso9660},
    {257, "ustar\0"sv, nullptr, Packing::tar},  // With a wrong checksum, which opening it reports.
    {257, "ustar  \0"sv, nullptr, Packing::tar},
    {0, "", has_lzma_header, Packing::lzma},
};

struct PackingRow {
  Packing packing;
  Format format;
  const char* name;
};

constexpr PackingRow kPackings[] = {
    {Packing::zip, Format::zip, "a zip archive"},
    {Packing::tar, Format::tar, "a tar archive"},
    {Packing::cpio, Format::other, "a cpio archive"},
    {Packing::deb, Format::other, "a Debian package"},
    {Packing::iso9660, Format::other, "an ISO image"},
    {Packing::seven_zip, Format::other, "a 7z archive"},
    {Packing::rar, Format::other, "a RAR archive"},
    {Packing::rar5, Format::other, "a RAR archive"},
    {Packing::cab, Format::other, "a cabinet"},
    {Packing::lha, Format::other, "an LHA archive"},
    {Packing::warc, Format::other, "a web archive"},
    {Packing::gzip, Format::compressed, "a gzip stream"},
    {Packing::bzip2, Format::compressed, "a bzip2 stream"},
    {Packing::xz, Format::compressed, "an xz stream"},
    {Packing::lzma, Format::compressed, "an LZMA stream"},
    {Packing::lzip, Format::compressed, "an lzip stream"},
    {Packing::zstd, Format::compressed, "a zstd stream"},
    {Packing::lz4, Format::compressed, "an LZ4 stream"},
    {Packing::compress, Format::compressed, "a .Z stream"},
    {Packing::uuencode, Format::compressed, "a uuencoded file"},
    {Packing::rpm, Format::other, "an RPM package"},
    {Packing::large_rpm, Format::other, "an RPM package in the format for large files"},
    {Packing::apptainer, Format::other, "an Apptainer image"},
    {Packing::singularity, Format::other, "a Singularity 2 image"},
    {Packing::squashfs, Format::other, "a SquashFS image"},
    {Packing::app_image, Format::other, "an AppImage"},
    {Packing::makeself, Format::other, "a makeself installer"},
    {Packing::driver_installer, Format::other, "an NVIDIA driver installer"},
    {Packing::conda_installer, Format::other, "a conda installer"},
    {Packing::script_with_payload, Format::other, "a shell script with a payload"},
    {Packing::split_zip, Format::other, "a split zip archive"},
    {Packing::xar, Format::other, "a xar archive"},
    {Packing::wim, Format::other, "a Windows image"},
    {Packing::qcow, Format::other, "a QEMU disk image"},
    {Packing::erofs, Format::other, "an EROFS image"},
    {Packing::ext, Format::other, "an ext file system"},
    {Packing::lzop, Format::compressed, "an lzop stream"},
    {Packing::lrzip, Format::compressed, "an lrzip stream"},
};
static_assert(is_indexed_by(kPackings, &PackingRow::packing));

}  // namespace

bool needs_longer_head(std::string_view head) {
  const bool has_boot_sector = has_at(head, 510, "\x55\xAA");
  return starts_with(head, "#!") || has_boot_sector ||
         head.find_first_not_of('\0') == std::string_view::npos;
}

bool is_shell_script(std::string_view head) {
  if (!starts_with(head, "#!")) return false;
  const std::vector<std::string_view> words =
      split(head.substr(0, head.find_first_of("\r\n")), ' ');
  return any(words, [](std::string_view word) { return ends_with(word, "sh"); });
}

std::optional<Packing> recognise_packing(std::string_view head) {
  head = head.substr(0, kPackingHeadBytes);
  if (starts_with(head, kElfMagic)) {
    const bool is_app_image = has_at(head, 8, "AI\1") || has_at(head, 8, "AI\2");
    return is_app_image ? std::optional(Packing::app_image) : std::nullopt;
  }
  const PackingSignature* found =
      find_first(kPackingSignatures, [&](const PackingSignature& signature) {
        return has_at(head, signature.offset, signature.bytes) &&
               (signature.confirms == nullptr || signature.confirms(head));
      });
  return found != nullptr ? std::optional(found->packing) : std::nullopt;
}

Format format_of(Packing packing) { return kPackings[static_cast<std::size_t>(packing)].format; }

const char* to_string(Packing packing) { return kPackings[static_cast<std::size_t>(packing)].name; }

}  // namespace cuprobe
