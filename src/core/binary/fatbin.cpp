// Checks and decodes the headers of a fatbinary's entries.
#include "core/binary/fatbin.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/version.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t signature;
  std::uint32_t header_size;
  std::uint64_t stored_size;
  std::uint32_t compressed_size;
  std::uint32_t options_pair_offset;
  std::uint16_t version_minor;
  std::uint16_t version_major;
  std::uint32_t architecture;
  std::uint32_t identifier_offset;
  std::uint32_t identifier_size;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t expanded_size;
};
static_assert(sizeof(EntryHeader) == kEntryHeaderBytes);

constexpr std::uint16_t kSignature = 0x0101;

constexpr std::uint64_t kDebug = 0x2;
constexpr std::uint64_t kOldCompression = 0x1000;
constexpr std::uint64_t kLz4 = 0x2000;
constexpr std::uint64_t kZstd = 0x8000;
constexpr std::uint64_t kObfuscated = 0x10000;
constexpr std::uint64_t kArchitectureSpecific = 0x100000;
constexpr std::uint64_t kFamilySpecific = 0x200000;

constexpr std::pair<std::uint16_t, ImageKind> kKinds[] = {{1, ImageKind::ptx},
                                                          {2, ImageKind::cubin},
                                                          {8, ImageKind::lto},
                                                          {0x40, ImageKind::relocatable_ptx},
                                                          {0x80, ImageKind::tile}};
constexpr std::uint16_t kConcatenation = 0x100;

Target target_of(const EntryHeader& header, std::uint64_t offset) {
  const auto* known = find_first(kKinds, [&](const auto& row) { return row.first == header.kind; });
  const bool plausible = header.architecture >= 10 && header.architecture < 10000;
  if (header.kind == 0 || (known != nullptr && header.signature != kSignature)) {
    fail_damaged(offset, "an entry's header is corrupt");
  }
  if (known != nullptr && !plausible) fail_damaged(offset, "an entry names no architecture");
  Target target;
  target.kind = known != nullptr ? known->second : ImageKind::unknown;
  if (plausible) target.capability = capability_from_number(static_cast<int>(header.architecture));
  if ((header.flags & kFamilySpecific) != 0) target.suffix = Suffix::family;
  if ((header.flags & kArchitectureSpecific) != 0) target.suffix = Suffix::architecture;
  return target;
}

void read_compression(const EntryHeader& header, std::uint64_t offset, Entry& entry) {
  const std::uint64_t scheme = header.flags & (kLz4 | kZstd);
  if (scheme == 0 || (entry.image.target.kind == ImageKind::unknown && !entry.has_parts)) return;
  if (scheme == (kLz4 | kZstd) || header.compressed_size > header.stored_size ||
      header.compressed_size == 0 || header.expanded_size == 0) {
    fail_damaged(offset, "an entry's compression and sizes disagree");
  }
  entry.image.compression = scheme == kZstd ? Compression::zstd : Compression::lz4;
  entry.image.expanded_bytes = header.expanded_size;
  entry.payload.size = header.compressed_size;
}

/// What a header says of its image, wherever the payload lies.
Entry describe(const EntryHeader& header, std::uint64_t offset) {
  Entry entry;
  Image& image = entry.image;
  image.target = target_of(header, offset);
  image.stored_bytes = image.expanded_bytes = header.stored_size;
  const ImageKind kind = image.target.kind;
  entry.debug = (header.flags & kDebug) != 0;
  entry.readable =
      (kind == ImageKind::cubin || kind == ImageKind::ptx || kind == ImageKind::tile) &&
      (header.flags & (kObfuscated | kOldCompression)) == 0;
  entry.new_cubin_abi = kind == ImageKind::cubin && header.version_minor >= 8;
  if (kind == ImageKind::ptx) {
    image.ptx_version = PtxVersion{header.version_major, header.version_minor};
  }
  return entry;
}

/// A part's header does not give its own size. It ends after the last thing that it locates, each
/// of which takes one byte more than is stated.
std::uint64_t size_of_part_header(const EntryHeader& header, std::string_view bytes) {
  const Range identifier{header.identifier_offset, header.identifier_size};
  std::uint64_t end = std::max<std::uint64_t>(kEntryHeaderBytes, identifier.end() + 1);
  const Range pair{header.options_pair_offset, 8};
  if (pair.offset != 0 && pair.fits(bytes.size())) {
    const Range options{load<std::uint32_t>(bytes, pair.offset),
                        load<std::uint32_t>(bytes, pair.offset + 4)};
    end = std::max({end, pair.end(), options.end() + 1});
  }
  return (end + 7) / 8 * 8;
}

}  // namespace

bool looks_like_entry(std::string_view bytes) {
  if (bytes.size() < 8) return false;
  const auto header_size = load<std::uint32_t>(bytes, offsetof(EntryHeader, header_size));
  return load<std::uint16_t>(bytes, offsetof(EntryHeader, signature)) == kSignature &&
         header_size >= kEntryHeaderBytes && header_size < kMiB && header_size % 8 == 0;
}

Entry read_entry(std::string_view bytes, std::uint64_t offset, std::uint64_t container_end) {
  if (bytes.size() < kEntryHeaderBytes) fail_damaged(offset, "the container is cut short");
  const auto header = load<EntryHeader>(bytes);
  if (header.header_size < kEntryHeaderBytes ||
      !Range{header.header_size, header.stored_size}.fits(container_end - offset)) {
    fail_damaged(offset, "an entry's sizes do not fit its container");
  }
  Entry entry = describe(header, offset);
  const Image& image = entry.image;
  entry.options = {offset + kEntryHeaderBytes, header.header_size - kEntryHeaderBytes};
  entry.has_parts =
      header.kind == kConcatenation && header.signature == kSignature && header.header_size < kMiB;
  entry.payload = {offset + header.header_size, header.stored_size};
  entry.end = entry.payload.offset + header.stored_size;
  read_compression(header, offset, entry);
  if (std::max(image.stored_bytes, image.expanded_bytes) > limits::kImageBytes) {
    fail(ErrorCode::over_limit, cat("the image at offset ", hex(offset), " claims to be over the ",
                                    format_bytes(limits::kImageBytes), " limit"));
  }
  return entry;
}

std::optional<Range> container_at(Source& file, std::uint64_t offset) {
  const std::string head = file.read_some({offset, kContainerHeaderBytes + kEntryHeaderBytes});
  if (!starts_with(head, kContainerMarker) ||
      !looks_like_entry(clip(head, {kContainerHeaderBytes, kEntryHeaderBytes}))) {
    return std::nullopt;
  }
  const auto entry_bytes = load<std::uint64_t>(head, kContainerMarker.size());
  if (entry_bytes > file.size()) return std::nullopt;
  return Range{offset, kContainerHeaderBytes + entry_bytes};
}

std::vector<Target> listed_targets(Source& file, Range container) {
  std::vector<Target> targets;
  for (std::uint64_t at = container.offset + kContainerHeaderBytes; at < container.end();) {
    const Entry entry = read_entry(file.read_some({at, kEntryHeaderBytes}), at, container.end());
    targets.push_back(entry.image.target);
    at = entry.end;
  }
  return targets;
}

std::vector<Part> read_parts(const Entry& whole, std::string_view table) {
  // A count and the table's size come first.
  constexpr std::size_t kTableHeaderBytes = 8;
  if (table.size() < kTableHeaderBytes) return {};
  const auto count = load<std::uint32_t>(table, 0);
  std::string_view rest =
      clip(table.substr(0, load<std::uint32_t>(table, 4)), {kTableHeaderBytes, table.size()});
  std::vector<Part> parts;
  std::uint64_t taken = 0;
  while (rest.size() >= kEntryHeaderBytes) {
    const auto header = load<EntryHeader>(rest);
    const Range bytes{header.header_size, header.stored_size};
    const bool is_plain = header.signature == kSignature && (header.flags & (kLz4 | kZstd)) == 0;
    const bool follows = bytes.offset >= taken && bytes.size > 0;
    if (!is_plain || !follows || !bytes.fits(whole.image.expanded_bytes)) return {};
    taken = bytes.end();

    Entry entry = describe(header, whole.options.offset);
    entry.payload = whole.payload;
    entry.image.compression = Compression::concat;
    entry.image.stored_bytes = whole.image.stored_bytes * bytes.size / whole.image.expanded_bytes;
    parts.push_back({std::move(entry), bytes});
    rest = clip(rest, {size_of_part_header(header, rest), rest.size()});
  }
  if (parts.size() != count) return {};
  return parts;
}

}  // namespace cuprobe
