// Reads a zip's directory and its members. The format is PKWARE's APPNOTE.TXT, section 4.
#include "tool/unpack/zip.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/packing.hpp"
#include "tool/unpack/deflate.hpp"
#include "tool/unpack/stream.hpp"
#include "tool/unpack/unpacker.hpp"

namespace cuprobe {
namespace {

constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kEntryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr std::string_view kEnd64Magic = "PK\6\6";
constexpr std::size_t kMemberHeaderBytes = 30;
constexpr std::size_t kEntryBytes = 46;
constexpr std::size_t kEndBytes = 22;
constexpr std::size_t kEnd64Bytes = 56 + 20;  // With its locator.
constexpr std::size_t kMaxEndBytes = kEnd64Bytes + kEndBytes + UINT16_MAX;

constexpr std::uint16_t kStored = 0;
constexpr std::uint16_t kDeflated = 8;

std::uint16_t u16(std::string_view bytes, std::size_t at) { return load<std::uint16_t>(bytes, at); }
std::uint32_t u32(std::string_view bytes, std::size_t at) { return load<std::uint32_t>(bytes, at); }
std::uint64_t u64(std::string_view bytes, std::size_t at) { return load<std::uint64_t>(bytes, at); }

/// Where the end record starts. A comment follows it, and after that perhaps padding.
std::optional<std::size_t> find_end(std::string_view tail, bool allow_padding) {
  for (std::size_t at = tail.size(); at > 0;) {
    at = tail.rfind(kEndMagic, at - 1);
    if (at == std::string_view::npos) break;
    if (tail.size() - at < kEndBytes) continue;
    const std::size_t end = at + kEndBytes + u16(tail, at + 20);
    if (end == tail.size() || (allow_padding && end < tail.size())) return at;
  }
  return std::nullopt;
}

/// Numbers that do not fit 32 bits stand in an extra field, in this order.
void read_large_numbers(std::string_view extra, ZipMember& member) {
  constexpr std::uint16_t kZip64Field = 1;
  while (extra.size() >= 4 && u16(extra, 0) != kZip64Field) {
    extra = clip(extra, {4U + u16(extra, 2), extra.size()});
  }
  std::size_t at = 4;
  for (std::uint64_t* number : {&member.size_bytes, &member.stored_bytes, &member.offset}) {
    if (*number != UINT32_MAX || at + 8 > extra.size()) continue;
    *number = u64(extra, at);
    at += 8;
  }
}

std::string with_folders(std::string_view name) {
  std::string path(name);
  // Some tools for Windows write its own separator.
  if (!contains(path, "/")) std::replace(path.begin(), path.end(), '\\', '/');
  return path;
}

Member::Type type_of(std::string_view entry, const ZipMember& member) {
  constexpr char kMadeOnUnix = 3;
  constexpr std::uint32_t kLinkMode = 0xA;
  if (ends_with(member.name, "/")) return Member::Type::folder;
  const bool is_link = entry[5] == kMadeOnUnix && u32(entry, 38) >> 28 == kLinkMode &&
                       member.size_bytes < limits::kNameBytes;
  return is_link ? Member::Type::symbolic_link : Member::Type::file;
}

std::vector<ZipMember> read_entries(Stream& directory) {
  const auto peek_all = [&](std::size_t size) {
    const std::string_view bytes = directory.peek(size);
    if (bytes.size() < size) directory.fail_here("the zip's directory is cut short");
    return bytes;
  };
  std::vector<ZipMember> members;
  while (directory.peek(kEntryMagic.size()) == kEntryMagic) {
    std::string_view entry = peek_all(kEntryBytes);
    const Range name{kEntryBytes, u16(entry, 28)};
    const Range extra{name.offset + name.size, u16(entry, 30)};
    entry = peek_all(extra.offset + extra.size + u16(entry, 32));
    ZipMember& member = members.emplace_back();
    member.name = with_folders(clip(entry, name));
    member.is_encrypted = (u16(entry, 8) & 1) != 0;
    member.method = u16(entry, 10);
    member.crc = u32(entry, 16);
    member.stored_bytes = u32(entry, 20);
    member.size_bytes = u32(entry, 24);
    member.offset = u32(entry, 42);
    read_large_numbers(clip(entry, extra), member);
    member.type = type_of(entry, member);
    directory.skip(entry.size());
  }
  return members;
}

/// Where a member's data lies, once its own header has been found to agree with the directory.
Range data_of(Source& zip, const ZipMember& member) {
  const std::string header =
      zip.read_some({member.offset, kMemberHeaderBytes + member.name.size()});
  const bool agrees = starts_with(header, kMemberMagic) && header.size() >= kMemberHeaderBytes &&
                      with_folders(header.substr(kMemberHeaderBytes)) == member.name;
  if (!agrees) fail_damaged(member.offset, "its header in the zip is corrupt");
  const Range data{member.offset + kMemberHeaderBytes + u16(header, 26) + u16(header, 28),
                   member.stored_bytes};
  if (!data.fits(zip.size())) fail_damaged(member.offset, "it runs past the end of the zip");
  return data;
}

class MemberReader {
 public:
  MemberReader(Source& zip, const ZipMember& member)
      : member_(member), stored_(stream_of(zip, stored_range(zip, member))) {
    if (is_rare_method(member) && member.size_bytes > 0) {
      if (!includes(kRareMethods, member.method)) {
        fail(ErrorCode::over_limit, cat("it is compressed by zip's method ", member.method,
                                        ", which cuprobe cannot undo"));
      }
      if (const auto why = why_not_unpacked(Packing::zip)) {
        fail(ErrorCode::unavailable, cat("it is not deflated, and ", *why));
      }
      unpacker_ = open_unpacker(stored_, nullptr, Packing::zip);
      if (!unpacker_->next()) fail_damaged(member.offset, "its header in the zip is corrupt");
    } else if (member.method == kDeflated && member.stored_bytes > 0) {
      inflater_ = deflate_.open(stored_, Framing::none);
    }
  }

  std::size_t read(char* buffer, std::size_t size) {
    const std::size_t got = expand(buffer, size);
    if (got > 0) crc_ = deflate_.crc32(crc_, {buffer, got});
    size_bytes_ += got;
    if (size_bytes_ > member_.size_bytes || (got == 0 && size_bytes_ < member_.size_bytes)) {
      stored_.fail_here("its size is not what the zip's directory says");
    }
    if (got == 0 && crc_ != member_.crc) stored_.fail_here("its zip checksum is wrong");
    return got;
  }

 private:
  /// bzip2, LZMA, zstd, xz and PPMd, which libarchive undoes.
  static constexpr int kRareMethods[] = {12, 14, 93, 95, 98};

  static bool is_rare_method(const ZipMember& member) {
    return member.method != kStored && member.method != kDeflated;
  }

  static Range stored_range(Source& zip, const ZipMember& member) {
    if (member.is_encrypted) fail(ErrorCode::damaged, "it is encrypted");
    const Range data = data_of(zip, member);
    return is_rare_method(member) ? Range{member.offset, zip.size() - member.offset} : data;
  }

  std::size_t expand(char* buffer, std::size_t size) {
    if (inflater_) return inflater_->read(buffer, size);
    if (unpacker_) return unpacker_->read(buffer, size);
    return is_rare_method(member_) ? 0 : stored_.read(buffer, size);
  }

  const ZipMember& member_;
  const Deflate& deflate_ = *best_deflate();
  Stream stored_;
  std::unique_ptr<Inflater> inflater_;
  std::unique_ptr<Unpacker> unpacker_;
  std::uint32_t crc_ = 0;
  std::uint64_t size_bytes_ = 0;
};

}  // namespace

bool ends_as_zip(std::string_view tail) {
  const auto end = find_end(tail, false);
  return end && u16(tail, *end + 10) > 0;
}

ZipDirectory read_zip_directory(Source& zip) {
  const std::uint64_t tail_offset = zip.size() - std::min<std::uint64_t>(zip.size(), kMaxEndBytes);
  const std::string tail = zip.read_some({tail_offset, kMaxEndBytes});
  auto end = find_end(tail, false);
  if (!end) end = find_end(tail, true);
  if (!end) fail_damaged(zip.size(), "the zip is cut short: its directory is missing");

  std::size_t at = *end;
  const std::uint16_t listed = u16(tail, at + 10);
  Range stated{u32(tail, at + 16), u32(tail, at + 12)};
  if (at >= kEnd64Bytes && starts_with(tail.substr(at - kEnd64Bytes, 4), kEnd64Magic)) {
    at -= kEnd64Bytes;
    stated = {u64(tail, at + 48), u64(tail, at + 40)};
  }
  const std::uint64_t directory_end = tail_offset + at;
  if (!stated.fits(directory_end)) fail_damaged(directory_end, "the zip's end record is corrupt");

  // Offsets count from the zip's own start where it was simply appended to something.
  const std::uint64_t shift = directory_end - stated.size - stated.offset;
  ZipDirectory directory;
  directory.start = shift + stated.offset;
  Stream entries = stream_of(zip, {directory.start, stated.size});
  directory.members = read_entries(entries);
  if (entries.failure()) entries.fail_here("");
  // Old tools let the count wrap around.
  const bool count_agrees = listed == UINT16_MAX || listed == directory.members.size() % 0x10000;
  if (!count_agrees || !entries.peek(1).empty()) {
    fail_damaged(directory.start, "the zip's directory is corrupt");
  }
  if (shift > 0 && zip.read_some({0, kMemberMagic.size()}) == kMemberMagic) {
    fail_damaged(shift, "the directory at its end is that of another zip");
  }
  for (ZipMember& member : directory.members) {
    member.offset = std::min(member.offset, zip.size()) + shift;
    directory.start = std::min(directory.start, member.offset);
  }
  return directory;
}

std::vector<ZipMember> read_zip_directory(Stream& rest) {
  const std::size_t first_entry = rest.peek(kMaxEndBytes).find(kEntryMagic);
  if (first_entry != std::string_view::npos) rest.skip(first_entry);
  std::vector<ZipMember> members = read_entries(rest);
  const std::string_view end = rest.peek(kMaxEndBytes);
  const bool is_end = starts_with(end, kEndMagic) || starts_with(end, kEnd64Magic);
  if (!is_end || !find_end(end, true)) {
    rest.fail_here("the zip's directory is cut short or corrupt");
  }
  if (contains(end, kMemberMagic)) rest.fail_here("more follows the package's end");
  return members;
}

StreamReader open_zip_member(Source& zip, const ZipMember& member) {
  return [reader = std::make_shared<MemberReader>(zip, member)](char* buffer, std::size_t size) {
    return reader->read(buffer, size);
  };
}

}  // namespace cuprobe
