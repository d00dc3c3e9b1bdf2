#include "core/binary/packing.hpp"

#include <charconv>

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
  return has_at(head, 4, "1AY&SY") || has_at(head, 4, "\x17rE8P\x90");  // The second is empty.
}

bool is_shell_script(std::string_view head) {
  if (!starts_with(head, "#!")) return false;
  const std::vector<std::string_view> words =
      split(head.substr(0, head.find_first_of("\r\n")), ' ');
  return any(words, [](std::string_view word) { return ends_with(word, "sh"); });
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
bool is_squashfs(std::string_view head) { return has_at(head, 29, "\0"sv); }  // Of its version.

constexpr PackedFormat archive_format(Packing packing, const char* name, const char* command) {
  return {packing, Format::other, Purpose::archive, name, command};
}
constexpr PackedFormat stream_format(Packing packing, const char* name, const char* command) {
  return {packing, Format::compressed, Purpose::data, name, command};
}
constexpr PackedFormat software_format(Packing packing, const char* name, const char* command) {
  return {packing, Format::other, Purpose::software, name, command};
}

// NumPy and PyTorch save arrays as zips, so only its name makes a zip more than data.
constexpr PackedFormat kZip{Packing::zip, Format::zip, Purpose::data, "a zip archive", "unzip %"};
constexpr PackedFormat kTar{Packing::tar, Format::tar, Purpose::archive, "a tar archive",
                            "tar -xf %"};
constexpr auto kCpio = archive_format(Packing::cpio, "a cpio archive", "cpio -id < %");
constexpr auto kZstdStream = stream_format(Packing::zstd, "a zstd stream", "zstd -d %");
constexpr auto kLz4Stream = stream_format(Packing::lz4, "an LZ4 stream", "lz4 -d %");
constexpr auto kUuencoded = stream_format(Packing::uuencode, "a uuencoded file", "uudecode %");
constexpr auto kAppImage =
    software_format(Packing::closed, "an AppImage", "env % --appimage-extract");
constexpr auto kScriptWithPayload =
    archive_format(Packing::closed, "a shell script with a payload", "binwalk -e %");

struct PackingSignature {
  std::size_t offset;
  std::string_view bytes;
  bool (*confirms)(std::string_view head);
  PackedFormat format;
};

/// The first that matches counts.
constexpr PackingSignature kPackingSignatures[] = {
    {0, "", has_tar_checksum, kTar},
    {0, "PK\3\4", nullptr, kZip},
    {0, "PK\5\6", nullptr, kZip},
    {0, "\x1F\x8B\x08", nullptr, stream_format(Packing::gzip, "a gzip stream", "gzip -dk %")},
    {0, "\xFD\x37zXZ\0"sv, nullptr, stream_format(Packing::xz, "an xz stream", "xz -dk %")},
    {0, "\x28\xB5\x2F\xFD", nullptr, kZstdStream},
    {1, "*M\x18", is_skippable_frame, kZstdStream},  // As pzstd writes it.
    {0, "BZh", is_bzip2, stream_format(Packing::bzip2, "a bzip2 stream", "bzip2 -dk %")},
    {0, "LZIP\1", nullptr, stream_format(Packing::lzip, "an lzip stream", "lzip -dk %")},
    {0, "\x04\x22\x4D\x18", nullptr, kLz4Stream},
    {0, "\x02\x21\x4C\x18", nullptr, kLz4Stream},
    {0, "\x1F\x9D", has_compress_flags,
     stream_format(Packing::compress, "a .Z stream", "gzip -dk %")},
    {0, "begin ", has_uuencode_mode, kUuencoded},
    {0, "begin-base64 ", has_uuencode_mode, kUuencoded},
    {0, "!<arch>\ndebian-binary", nullptr,
     software_format(Packing::deb, "a Debian package", "dpkg-deb -x % unpacked")},
    {0, "\xED\xAB\xEE\xDB", nullptr,
     software_format(Packing::rpm, "an RPM package", "rpm2cpio % | cpio -id")},
    {0, "07070X", nullptr,
     software_format(Packing::closed, "an RPM package in the format for large files",
                     "rpm2archive - < % | tar -xz")},
    {0, "07070", has_cpio_fields, kCpio},
    {0, "\xC7\x71", has_binary_cpio_name, kCpio},
    {0, "\x71\xC7", has_binary_cpio_name, kCpio},
    {0, "7z\xBC\xAF\x27\x1C", nullptr,
     archive_format(Packing::seven_zip, "a 7z archive", "7z x %")},
    {0, "Rar!\x1A\7\0"sv, nullptr, archive_format(Packing::rar, "a RAR archive", "unrar x %")},
    {0, "Rar!\x1A\7\1", nullptr, archive_format(Packing::rar5, "a RAR archive", "unrar x %")},
    {0, "MSCF\0\0\0\0"sv, nullptr, archive_format(Packing::cab, "a cabinet", "cabextract %")},
    {2, "-lh", has_lha_method, archive_format(Packing::lha, "an LHA archive", "lha x %")},
    {0, "WARC/1.", nullptr, archive_format(Packing::warc, "a web archive", "bsdtar -xf %")},

    {32, "SIF_MAGIC", nullptr,
     software_format(Packing::closed, "an Apptainer image",
                     "apptainer build --sandbox unpacked %")},
    {0, "#!/usr/bin/env run-singularity\n", nullptr,
     software_format(Packing::closed, "a Singularity 2 image",
                     "apptainer build --sandbox unpacked %")},
    {0, "hsqs", is_squashfs, software_format(Packing::closed, "a SquashFS image", "unsquashfs %")},
    {0, "#!", is_makeself,
     software_format(Packing::closed, "a makeself installer", "sh % --noexec --target unpacked")},
    {0, "#!", is_driver_installer,
     software_format(Packing::closed, "an NVIDIA driver installer", "sh % --extract-only")},
    {0, "#!", is_conda_installer,
     software_format(Packing::closed, "a conda installer", "bash % -b -p unpacked")},
    {0, "#!", has_zip_line, kZip},
    {0, "#!", is_shell_with_payload, kScriptWithPayload},
    {0, "PK\7\x08PK", nullptr,
     archive_format(Packing::closed, "a split zip archive", "zip -s 0 % --out whole.zip")},
    {0, "xar!\0"sv, nullptr, archive_format(Packing::closed, "a xar archive", "bsdtar -xf %")},
    {0, "MSWIM\0"sv, nullptr, archive_format(Packing::closed, "a Windows image", "7z x %")},
    {0, "QFI\xFB", nullptr, archive_format(Packing::closed, "a QEMU disk image", "7z x %")},
    {1024, "\xE2\xE1\xF5\xE0", nullptr,
     archive_format(Packing::closed, "an EROFS image", "fsck.erofs --extract=unpacked %")},
    {1080, "\x53\xEF", has_empty_boot_area,
     archive_format(Packing::closed, "an ext file system", "7z x %")},
    {0, "\x89LZO\0"sv, nullptr, stream_format(Packing::closed, "an lzop stream", "lzop -d %")},
    {0, "LRZI\0"sv, nullptr, stream_format(Packing::closed, "an lrzip stream", "lrzip -d %")},

    {0x8000, "\1CD001", nullptr, archive_format(Packing::iso9660, "an ISO image", "bsdtar -xf %")},
    {257, "ustar\0"sv, nullptr, kTar},  // With a wrong checksum, which opening it reports.
    {257, "ustar  \0"sv, nullptr, kTar},
    {0, "", has_lzma_header, stream_format(Packing::lzma, "an LZMA stream", "xz -dk %")},
};

}  // namespace

bool needs_longer_head(std::string_view head) {
  const bool has_boot_sector = has_at(head, 510, "\x55\xAA");
  return starts_with(head, "#!") || has_boot_sector ||
         head.find_first_not_of('\0') == std::string_view::npos;
}

const PackedFormat* find_packing(std::string_view head) {
  head = head.substr(0, kPackingHeadBytes);
  if (starts_with(head, kElfMagic)) {
    return has_at(head, 8, "AI\1") || has_at(head, 8, "AI\2") ? &kAppImage : nullptr;
  }
  const PackingSignature* found =
      find_first(kPackingSignatures, [&](const PackingSignature& signature) {
        return has_at(head, signature.offset, signature.bytes) &&
               (signature.confirms == nullptr || signature.confirms(head));
      });
  return found != nullptr ? &found->format : nullptr;
}

const PackedFormat* find_late_payload(std::string_view head, std::string_view tail) {
  return is_shell_script(head) && contains(tail, "\0"sv) ? &kScriptWithPayload : nullptr;
}

const PackedFormat& zip_format() { return kZip; }

}  // namespace cuprobe
