// The table of packed formats.
#include "tool/unpack/formats.hpp"

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/packing.hpp"

namespace cuprobe {
namespace {

constexpr PackedFormat kPackedFormats[] = {
    // NumPy and PyTorch save arrays as zips, so only its name makes a zip more than data.
    {Packing::zip, Unpacking::members, Purpose::data, "unzip %"},
    {Packing::tar, Unpacking::members, Purpose::archive, "tar -xf %"},
    {Packing::cpio, Unpacking::members, Purpose::archive, "cpio -id < %"},
    {Packing::deb, Unpacking::members, Purpose::software, "dpkg-deb -x % unpacked"},
    {Packing::iso9660, Unpacking::members, Purpose::archive, "bsdtar -xf %"},
    {Packing::seven_zip, Unpacking::members, Purpose::archive, "7z x %"},
    {Packing::rar, Unpacking::members, Purpose::archive, "unrar x %"},
    {Packing::rar5, Unpacking::members, Purpose::archive, "unrar x %"},
    {Packing::cab, Unpacking::members, Purpose::archive, "cabextract %"},
    {Packing::lha, Unpacking::members, Purpose::archive, "lha x %"},
    {Packing::warc, Unpacking::members, Purpose::archive, "bsdtar -xf %"},
    {Packing::gzip, Unpacking::one_stream, Purpose::data, "gzip -dk %"},
    {Packing::bzip2, Unpacking::one_stream, Purpose::data, "bzip2 -dk %"},
    {Packing::xz, Unpacking::one_stream, Purpose::data, "xz -dk %"},
    {Packing::lzma, Unpacking::one_stream, Purpose::data, "xz -dk %"},
    {Packing::lzip, Unpacking::one_stream, Purpose::data, "lzip -dk %"},
    {Packing::zstd, Unpacking::one_stream, Purpose::data, "zstd -d %"},
    {Packing::lz4, Unpacking::one_stream, Purpose::data, "lz4 -d %"},
    {Packing::compress, Unpacking::one_stream, Purpose::data, "gzip -dk %"},
    {Packing::uuencode, Unpacking::one_stream, Purpose::data, "uudecode %"},
    {Packing::rpm, Unpacking::one_stream, Purpose::software, "rpm2cpio % | cpio -id"},
    {Packing::large_rpm, Unpacking::closed, Purpose::software, "rpm2archive - < % | tar -xz"},
    {Packing::apptainer, Unpacking::closed, Purpose::software,
     "apptainer build --sandbox unpacked %"},
    {Packing::singularity, Unpacking::closed, Purpose::software,
     "apptainer build --sandbox unpacked %"},
    {Packing::squashfs, Unpacking::closed, Purpose::software, "unsquashfs %"},
    {Packing::app_image, Unpacking::closed, Purpose::software, "env % --appimage-extract"},
    {Packing::makeself, Unpacking::closed, Purpose::software, "sh % --noexec --target unpacked"},
    {Packing::driver_installer, Unpacking::closed, Purpose::software, "sh % --extract-only"},
    {Packing::conda_installer, Unpacking::closed, Purpose::software, "bash % -b -p unpacked"},
    {Packing::script_with_payload, Unpacking::closed, Purpose::archive, "binwalk -e %"},
    {Packing::split_zip, Unpacking::closed, Purpose::archive, "zip -s 0 % --out whole.zip"},
    {Packing::xar, Unpacking::closed, Purpose::archive, "bsdtar -xf %"},
    {Packing::wim, Unpacking::closed, Purpose::archive, "7z x %"},
    {Packing::qcow, Unpacking::closed, Purpose::archive, "7z x %"},
    {Packing::erofs, Unpacking::closed, Purpose::archive, "fsck.erofs --extract=unpacked %"},
    {Packing::ext, Unpacking::closed, Purpose::archive, "7z x %"},
    {Packing::lzop, Unpacking::closed, Purpose::data, "lzop -d %"},
    {Packing::lrzip, Unpacking::closed, Purpose::data, "lrzip -d %"},
};
static_assert(is_indexed_by(kPackedFormats, &PackedFormat::packing));

}  // namespace

const PackedFormat& packed_format(Packing packing) {
  return kPackedFormats[static_cast<std::size_t>(packing)];
}

const PackedFormat* find_packing(std::string_view head) {
  const std::optional<Packing> packing = recognise_packing(head);
  return packing ? &packed_format(*packing) : nullptr;
}

const PackedFormat* find_late_payload(std::string_view head, std::string_view tail) {
  const bool has_payload = is_shell_script(head) && contains(tail, "\0"sv);
  return has_payload ? &packed_format(Packing::script_with_payload) : nullptr;
}

}  // namespace cuprobe
