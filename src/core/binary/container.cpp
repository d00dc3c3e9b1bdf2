// Reads a container's entries, and decodes as few of their payloads as settle a verdict.
#include "core/binary/container.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/cubin.hpp"
#include "core/binary/decompressor.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/image.hpp"
#include "core/binary/ptx.hpp"
#include "core/binary/window.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

// No header field marks an empty image, so small ones are decoded. The largest empty cubin known
// has 9 KB, and debug information multiplies that.
constexpr std::uint64_t kLargestEmpty = 16 * kKiB;
constexpr std::uint64_t kLargestEmptyDebug = 256 * kKiB;
constexpr std::size_t kSampleBytes = 32 * kKiB;
constexpr std::uint64_t kPtxHeadBytes = 4 * kKiB;
/// How far into a concatenation we expand for the sake of a small part.
constexpr std::uint64_t kFarthestSmallPart = 16 * kMiB;
constexpr std::size_t kUsualBlockBytes = 24 * kKiB;
/// What a prefix may take of its payload beyond its own size: the largest block.
constexpr std::size_t kPrefixSlackBytes = 132 * kKiB;
constexpr std::size_t kMaxSamples = 256;
constexpr std::string_view kDeviceRuntimeName = "cuda_device_runtime_cu";
constexpr std::size_t kMaxRemembered = 256;
constexpr std::size_t kNamesPerContainer = 4;
constexpr std::size_t kNamedContainersPerKind = 4;

std::uint64_t kind_of(const Container& container) {
  std::uint64_t hash = 0;
  for (const Image& image : container.images) {
    const Target& target = image.target;
    for (const int part :
         {static_cast<int>(target.kind), target.capability.major, target.capability.minor,
          static_cast<int>(target.suffix), image.ptx_version.value_or(PtxVersion{}).major,
          image.ptx_version.value_or(PtxVersion{}).minor, int{image.has_code}}) {
      hash = (hash + static_cast<std::uint64_t>(part) + 1) * 0x9E3779B97F4A7C15U;
    }
  }
  return hash;
}

[[noreturn]] void fail_image(const Entry& entry, std::string_view what) {
  const std::string name = entry.has_parts ? "concatenated" : to_string(entry.image.target);
  fail_damaged(entry.payload.offset, cat("the ", name, " image ", what));
}

/// Fills in what the large images of a container did not show themselves.
void infer_from_siblings(Container& container) {
  auto& images = container.images;
  const auto is_decodable = [](const Image& image) { return image.target.kind <= ImageKind::ptx; };
  const bool empty = any(images, is_decodable) && !any(images, [&](const Image& image) {
                       return is_decodable(image) && image.has_code;
                     });
  const Image* known = nullptr;
  for (const ImageKind kind : {ImageKind::cubin, ImageKind::ptx}) {
    const auto tells = [&](const Image& i) { return i.target.kind == kind && i.toolkit_major; };
    if (known == nullptr) known = find_first(images, tells);
  }
  for (Image& image : images) {
    // LTO IR cannot be decoded, but it comes from the same source as its siblings.
    if (empty && image.target.kind == ImageKind::lto) image.has_code = false;
    if (image.target.kind == ImageKind::cubin && !image.toolkit_major && known != nullptr) {
      image.toolkit_major = known->toolkit_major;
    }
  }
}

/// The driver picks PTX by its entry's header and then compiles its text, so both must fit.
Target narrower_of(Target header, Target text) {
  if (header.suffix >= text.suffix) {
    header.capability = std::max(header.capability, text.capability);
    return header;
  }
  if (text.suffix == Suffix::architecture) text.suffix = Suffix::architecture_in_text;
  return text;
}

/// Copies what a payload says into its image and container.
void record(Contents contents, bool keep_kernels, Image& image, Container& container) {
  image.has_code = contents.has_code;
  if (contents.ptx_target) image.target = narrower_of(image.target, *contents.ptx_target);
  if (image.ptx_version) {
    image.toolkit = toolkit_that_writes(*image.ptx_version);
    if (const auto cuda = first_cuda_for(*image.ptx_version)) image.toolkit_major = cuda->major;
  } else if (contents.toolkit_major) {
    image.toolkit = contents.toolkit;
    image.toolkit_major = contents.toolkit_major;
  }
  if (container.sample_kernels.empty()) {
    for (std::size_t i = 0; i < std::min(contents.kernels.size(), kNamesPerContainer); ++i) {
      container.sample_kernels.push_back(contents.kernels[i].mangled_name);
    }
  }
  if (keep_kernels) image.kernels = std::move(contents.kernels);
}

/// Reads an image's expanded bytes: all of them, or its start.
Contents read_payload(const Entry& entry, std::string_view bytes, bool whole,
                      FoundContainer& found) {
  const Image& image = entry.image;
  if (image.expanded_bytes > kLargestEmpty) {
    const std::string_view start = bytes.substr(0, kSampleBytes);
    found.names_device_runtime |= find_marker(start, kDeviceRuntimeName) != std::string_view::npos;
  }
  if (image.target.kind == ImageKind::tile) {
    return {!whole || !contains(bytes, kDummyKernel), false, {}, {}, {}};
  }
  if (image.target.kind == ImageKind::ptx) {
    PtxModule module = read_ptx(bytes);
    if (whole && !(module.version && module.contents.ptx_target && module.complete)) {
      fail_image(entry, "is not whole PTX");
    }
    module.contents.has_code |= !whole;
    return std::move(module.contents);
  }
  if (!starts_with(bytes, kElfMagic)) fail_image(entry, "is not a cubin");
  // A 32-bit cubin, from a toolkit that still had 32-bit hosts.
  if (!is_elf64(bytes)) return {true, false, {}, {}, {}};
  try {
    return whole ? read_cubin(bytes) : read_cubin_start(bytes);
  } catch (const Failure& failure) {
    fail_image(entry, cat("is corrupt (within it, ", failure.cause, ')'));
  }
}

/// Headers that only claim a size could otherwise make us read the same bytes without end.
constexpr std::uint64_t kMaxWastedBytes = 16 * limits::kEmbeddedCubinBytes;

/// The tables of headers come last in a compiler's cubin. CUPTI has some in which they come first.
std::uint64_t size_of_cubin(Window& window, std::uint64_t offset, const ElfHeader& header) {
  const Range table{header.e_shoff, header.e_shnum * sizeof(ElfSection)};
  std::uint64_t size =
      std::max(table.end(), Range{header.e_phoff, header.e_phnum * sizeof(ElfSegment)}.end());
  constexpr std::size_t kMostSectionsInFront = 64;
  if (table.offset != sizeof header || header.e_shnum > kMostSectionsInFront) return size;
  const std::string_view bytes = window.peek(offset, table.end());
  for (std::size_t at = table.offset; at + sizeof(ElfSection) <= bytes.size();
       at += sizeof(ElfSection)) {
    const auto section = load<ElfSection>(bytes, at);
    // NOBITS has no bytes, nor have some of NVIDIA's own types.
    if (section.sh_type < kShtNobits) size = std::max(size, range_of(section).end());
  }
  return size;
}

/// Where the zeros at `offset` end. An incremental link for Windows pads by megabytes.
std::uint64_t skip_zeros(Window& window, std::uint64_t offset) {
  for (std::size_t step = 64;; step = std::min<std::size_t>(step * 8, 32 * kKiB)) {
    const std::string_view bytes = window.peek(offset, step);
    const std::size_t zeros = std::min(bytes.find_first_not_of('\0'), bytes.size());
    offset += zeros;
    if (zeros < step) return offset;
  }
}

}  // namespace

Container hold_bare(BareImage bare, std::uint64_t size, bool keep_kernels) {
  Container container;
  Image& image = container.images.emplace_back();
  image.target = bare.target;
  image.ptx_version = bare.ptx_version;
  container.role = Role::bare;
  container.size_bytes = image.stored_bytes = image.expanded_bytes = size;
  record(std::move(bare.contents), keep_kernels, image, container);
  return container;
}

void ContainerReader::check_start(const Entry& entry) {
  constexpr std::size_t kZstdHeaderBytes = 18;
  const Image& image = entry.image;
  const std::string_view start = window_.peek(entry.payload.offset, kZstdHeaderBytes);
  if (start.size() < kZstdHeaderBytes) fail_image(entry, "is cut short");
  if (image.compression == Compression::zstd) {
    if (Decompressor::frame_may_expand_to(start, image.expanded_bytes)) return;
    fail_image(entry, "does not decompress");
  }
  const bool plain = image.compression == Compression::none;
  if (plain && image.target.kind == ImageKind::cubin && !starts_with(start, kElfMagic)) {
    fail_image(entry, "is not a cubin");
  }
}

/// The first `size` bytes of what a payload expands to.
std::string_view ContainerReader::expand(const Entry& entry, std::uint64_t size) {
  const Compression compression = entry.image.compression;
  const bool whole = size == entry.image.expanded_bytes;
  const std::uint64_t for_prefix =
      compression == Compression::none ? size : size + kPrefixSlackBytes;
  const std::uint64_t needed =
      whole ? entry.payload.size : std::min(entry.payload.size, for_prefix);
  // A prefix takes a whole zstd block, but that seldom comes near its largest size.
  if (!whole && compression == Compression::zstd && needed > kUsualBlockBytes) {
    const std::string_view start = window_.peek(entry.payload.offset, kUsualBlockBytes);
    if (const auto bytes = decompressor_.expand_prefix(compression, start, size)) return *bytes;
  }
  const std::string_view stored = window_.peek(entry.payload.offset, needed);
  if (stored.size() < needed) fail_image(entry, "is cut short");
  const auto bytes = whole ? decompressor_.expand(compression, stored, size)
                           : decompressor_.expand_prefix(compression, stored, size);
  if (!bytes) fail_image(entry, "does not decompress");
  return *bytes;
}

/// A library repeats the same few small images thousands of times, byte for byte.
Contents ContainerReader::decode_once(const Entry& entry, FoundContainer& found) {
  const Image& image = entry.image;
  const auto decode = [&] {
    return read_payload(entry, expand(entry, image.expanded_bytes), true, found);
  };
  if (std::max(image.expanded_bytes, entry.payload.size) > kLargestEmpty) return decode();
  std::string key = cat(image.target.kind, image.compression, image.expanded_bytes, ' ');
  key += window_.peek(entry.payload.offset, entry.payload.size);
  const auto known = small_images_.find(key);
  if (known != small_images_.end()) return known->second;
  if (small_images_.size() == kMaxRemembered) small_images_.clear();
  return small_images_.emplace(std::move(key), decode()).first->second;
}

bool ContainerReader::wants_whole(const Entry& entry) const {
  return depth_ == Depth::every_image ||
         entry.image.expanded_bytes <= (entry.debug ? kLargestEmptyDebug : kLargestEmpty);
}

bool ContainerReader::is_sample_due(const FoundContainer& found) {
  if (!found.ends_in_large_image || depth_ == Depth::small_images) return false;
  return depth_ == Depth::every_container || (seen_[*found.kind] == 0 && samples_ < kMaxSamples);
}

/// For an entry that is too large to decode. Only a container's last one is sampled.
bool ContainerReader::takes_sample(FoundContainer& found) {
  found.ends_in_large_image = found.kind.has_value();
  if (!is_sample_due(found)) return false;
  ++samples_;
  return true;
}

/// A few containers of each kind are enough to name the kernels that a GPU would miss.
void ContainerReader::count_kind(FoundContainer& found) {
  if (!found.kind || depth_ == Depth::small_images) return;
  std::size_t& seen = seen_[*found.kind];
  if (seen >= kNamedContainersPerKind) found.container.sample_kernels = std::vector<std::string>();
  ++seen;
}

bool ContainerReader::adopt(FoundContainer& found) {
  const auto is_unchecked = [&](std::uint64_t kind) { return agreeing_ptx_.count(kind) == 0; };
  if (is_sample_due(found) || any(found.unread_ptx, is_unchecked)) return false;
  count_kind(found);
  count(found.container.images.size());
  return true;
}

/// Expanding the start of every large PTX image would take longer than the rest of a scan. So only
/// the first of each kind is read, and all of a kind while their texts and headers disagree.
std::optional<Target> ContainerReader::read_ptx_target(const Entry& entry, FoundContainer& found) {
  const std::uint64_t kind = kind_of(found.container);
  if (agreeing_ptx_.count(kind) > 0) return std::nullopt;
  if (depth_ == Depth::small_images) {
    found.unread_ptx.push_back(kind);
    return std::nullopt;
  }
  const std::uint64_t size = std::min(kPtxHeadBytes, entry.image.expanded_bytes);
  const std::optional<Target> text = read_ptx(expand(entry, size)).contents.ptx_target;
  const Target& header = entry.image.target;
  if (!text || narrower_of(header, *text) == header) agreeing_ptx_.insert(kind);
  return text;
}

void ContainerReader::read_single(const Entry& entry, FoundContainer& found) {
  const bool whole = wants_whole(entry);
  const bool sample = !whole && takes_sample(found);
  Contents contents;
  contents.has_code = true;
  const bool is_large_ptx = entry.readable && !whole && entry.image.target.kind == ImageKind::ptx;
  if (is_large_ptx) contents.ptx_target = read_ptx_target(entry, found);
  if (entry.readable && whole) {
    contents = decode_once(entry, found);
  } else if (entry.readable && sample) {
    const std::uint64_t size = std::min<std::uint64_t>(kSampleBytes, entry.image.expanded_bytes);
    contents = read_payload(entry, expand(entry, size), false, found);
  } else if (entry.readable) {
    check_start(entry);
  }
  found.looks_relocatable |= contents.relocatable || entry.image.target.kind == ImageKind::lto;
  Container& container = found.container;
  record(std::move(contents), depth_ == Depth::every_image, container.images.back(), container);
}

/// The parts share one frame, which is expanded as far as the last that is wanted.
void ContainerReader::read_concatenated(const Entry& entry, const std::vector<Part>& parts,
                                        FoundContainer& found) {
  std::uint64_t wanted = 0;
  for (const Part& part : parts) {
    const bool is_near = depth_ == Depth::every_image || part.bytes.end() <= kFarthestSmallPart;
    if (is_near && wants_whole(part.entry)) wanted = part.bytes.end();
  }
  if (wanted == 0 && takes_sample(found)) {
    wanted = std::min<std::uint64_t>(kSampleBytes, parts[0].bytes.end());
  }
  if (wanted == 0) return check_start(entry);

  const std::string_view frame = expand(entry, wanted);
  Container& container = found.container;
  const std::size_t first = container.images.size() - parts.size();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string_view bytes = clip(frame, parts[i].bytes);
    if (bytes.empty() || !parts[i].entry.readable) continue;
    const bool whole = bytes.size() == parts[i].bytes.size;
    Contents contents = read_payload(parts[i].entry, bytes, whole, found);
    found.looks_relocatable |= contents.relocatable;
    record(std::move(contents), depth_ == Depth::every_image, container.images[first + i],
           container);
  }
}

void ContainerReader::add(const Entry& entry, FoundContainer& found) {
  Container& container = found.container;
  const bool tells_relocatable = depth_ == Depth::every_container || depth_ == Depth::every_image;
  if (tells_relocatable && entry.image.target.kind == ImageKind::ptx) {
    const std::size_t size = std::min(entry.options.size, 4 * kKiB);
    found.looks_relocatable |= contains(window_.peek(entry.options.offset, size), "--compile-only");
  }
  std::vector<Part> parts;
  if (entry.has_parts) {
    parts = read_parts(entry, window_.peek(entry.options.offset, entry.options.size));
  }
  const auto add_image = [&](const Entry& each) {
    Image& image = container.images.emplace_back(each.image);
    // Before 13, only sm_100 and later had the new ABI.
    if (each.new_cubin_abi && image.target.capability.major < 10) image.toolkit_major = 13;
  };
  for (const Part& part : parts) add_image(part.entry);
  if (parts.empty()) add_image(entry);

  // Only at the last entry is the container's kind known while a payload is still ahead.
  if (entry.end == container.offset + container.size_bytes) found.kind = kind_of(container);
  if (parts.empty()) {
    read_single(entry, found);
  } else {
    read_concatenated(entry, parts, found);
  }
  if (found.kind) infer_from_siblings(container);
  count_kind(found);
  count(std::max<std::size_t>(parts.size(), 1));
}

std::optional<Container> ContainerReader::read_embedded(std::uint64_t offset) {
  if (offset < embedded_end_ || wasted_bytes_ > kMaxWastedBytes) return std::nullopt;
  const std::string_view head = window_.peek(offset, sizeof(ElfHeader));
  if (head.size() < sizeof(ElfHeader) || !is_cubin(head)) return std::nullopt;
  const std::uint64_t size = size_of_cubin(window_, offset, load<ElfHeader>(head));
  if (size > limits::kEmbeddedCubinBytes) return std::nullopt;

  BufferSource bytes(window_.peek(offset, size));
  try {
    if (bytes.size() < size) fail_damaged(offset, "the cubin is cut short");
    Container container = hold_bare(read_bare_cubin(bytes), size, depth_ == Depth::every_image);
    container.role = Role::embedded;
    container.offset = offset;
    embedded_end_ = offset + size;
    return container;
  } catch (const Failure&) {
    wasted_bytes_ += size;
    return std::nullopt;
  }
}

void check_counts(std::size_t containers, std::size_t images) {
  if (containers <= limits::kContainers && images <= limits::kImages) return;
  fail(ErrorCode::over_limit, cat("over the limit of ", limits::kContainers, " containers or ",
                                  limits::kImages, " images"));
}

void ContainerReader::count(std::size_t images) {
  image_count_ += images;
  check_counts(0, image_count_);
}

FoundContainer ContainerReader::read(std::uint64_t offset) {
  resume_at_ = offset + kContainerHeaderBytes;
  const std::string_view head = window_.peek(offset, kContainerHeaderBytes);
  if (head.size() < kContainerHeaderBytes) fail_damaged(offset, "the container is cut short");
  const Range entries{resume_at_, load<std::uint64_t>(head, kContainerMarker.size())};
  // A program that looks for containers, as this library does, holds the marker among its strings.
  // Their text would pass for a vast size, and the search would leap over the rest of the file.
  constexpr std::uint64_t kLargestBelievableBytes = std::uint64_t{1} << 36;
  if (entries.size > kLargestBelievableBytes) {
    fail_damaged(offset, "the container's size is corrupt");
  }
  const std::uint64_t end = entries.end();

  FoundContainer found;
  found.container.role = Role::loose;
  found.container.offset = offset;
  found.container.size_bytes = end - offset;
  while (resume_at_ < end) {
    const Entry entry = read_entry(window_.peek(resume_at_, kEntryHeaderBytes), resume_at_, end);
    resume_at_ = entry.end;
    add(entry, found);
  }
  if (window_.peek(end - 1, 1).empty()) fail_damaged(offset, "the container is cut short");
  found.container.images.shrink_to_fit();
  found.padded_end = skip_zeros(window_, end);
  return found;
}

}  // namespace cuprobe
