#include "binary/image_reader.hpp"

#include "arch/tables.hpp"
#include "binary/cubin.hpp"
#include "binary/ptx.hpp"
#include "support/elf.hpp"
#include "support/lists.hpp"

namespace cuprobe {
namespace {

// No header field marks an empty image, so small ones are decoded. The largest empty cubin known
// has 9 KB, and debug information multiplies that.
constexpr std::uint64_t kLargestEmpty = 16 * kKiB;
constexpr std::uint64_t kLargestEmptyDebug = 256 * kKiB;
constexpr std::size_t kGlanceBytes = 32 * kKiB;
constexpr std::size_t kMaxGlances = 256;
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
  fail_damaged(entry.payload.offset, cat("the ", entry.image.target, " image ", what));
}

/// Fills in what the large images of a container did not show themselves.
void infer_from_siblings(Container& container) {
  auto& images = container.images;
  const auto is_decodable = [](const Image& image) { return image.target.kind <= ImageKind::ptx; };
  const bool empty = any(images, is_decodable) && !any(images, [&](const Image& image) {
                       return is_decodable(image) && image.has_code;
                     });
  const auto tells_toolkit = [](ImageKind kind) {
    return [kind](const Image& i) { return i.target.kind == kind && i.toolkit_major; };
  };
  const Image* witness = find_first(images, tells_toolkit(ImageKind::cubin));
  if (witness == nullptr) witness = find_first(images, tells_toolkit(ImageKind::ptx));
  for (Image& image : images) {
    // LTO IR cannot be decoded, but it comes from the same source as its siblings.
    if (empty && image.target.kind == ImageKind::lto) image.has_code = false;
    if (image.target.kind == ImageKind::cubin && !image.toolkit_major && witness != nullptr) {
      image.toolkit_major = witness->toolkit_major;
    }
  }
}

}  // namespace

void record(Contents contents, bool keep_kernels, Image& image, Container& container) {
  image.has_code = contents.has_code;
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

void ImageReader::check_start(const Entry& entry) {
  constexpr std::size_t kZstdHeaderBytes = 18;
  const Image& image = entry.image;
  const std::string_view start = window_.peek(entry.payload.offset, kZstdHeaderBytes);
  if (start.size() < kZstdHeaderBytes) fail_image(entry, "is cut short");
  if (image.compression == Compression::zstd) {
    if (Decompressor::zstd_header_agrees(start, image.expanded_bytes)) return;
    fail_image(entry, "does not decompress");
  }
  const bool plain = image.compression == Compression::none;
  if (plain && image.target.kind == ImageKind::cubin && !starts_with(start, kElfMagic)) {
    fail_image(entry, "is not a cubin");
  }
}

Contents ImageReader::decode(const Entry& entry, bool whole, FoundContainer& found) {
  const Image& image = entry.image;
  const std::size_t prefix = std::min(kGlanceBytes, image.expanded_bytes);
  const bool plain = image.compression == Compression::none;
  const std::size_t needed =
      whole   ? entry.payload.size
      : plain ? prefix
              : std::min(entry.payload.size, Decompressor::stored_for_prefix(prefix));
  const std::string_view stored = window_.peek(entry.payload.offset, needed);
  if (stored.size() < needed) fail_image(entry, "is cut short");
  const auto bytes = whole ? decompressor_.expand(image.compression, stored, image.expanded_bytes)
                           : decompressor_.expand_prefix(image.compression, stored, prefix);
  if (!bytes) fail_image(entry, "does not decompress");
  if (image.expanded_bytes > kLargestEmpty) {
    found.names_device_runtime |= contains(bytes->substr(0, prefix), "cuda_device_runtime_cu");
  }

  if (image.target.kind == ImageKind::ptx) {
    PtxModule module = read_ptx(*bytes);
    if (whole && !(module.version && module.target && module.complete)) {
      fail_image(entry, "is not whole PTX");
    }
    module.contents.has_code |= !whole;
    return std::move(module.contents);
  }
  if (!starts_with(*bytes, kElfMagic)) fail_image(entry, "is not a cubin");
  // A 32-bit cubin, from a toolkit that still had 32-bit hosts.
  if (!is_elf64(*bytes)) return {true, false, {}, {}, {}};
  auto contents = guarded("", [&] { return whole ? read_cubin(*bytes) : glance_at_cubin(*bytes); });
  if (!contents) fail_image(entry, cat("is corrupt (within it, ", contents.error().cause, ')'));
  return std::move(*contents);
}

/// A library repeats the same few small images thousands of times, byte for byte.
Contents ImageReader::decode_once(const Entry& entry, FoundContainer& found) {
  const Image& image = entry.image;
  if (std::max(image.expanded_bytes, entry.payload.size) > kLargestEmpty) {
    return decode(entry, true, found);
  }
  std::string key = cat(image.target.kind, image.compression, image.expanded_bytes, ' ');
  key += window_.peek(entry.payload.offset, entry.payload.size);
  if (const auto known = small_images_.find(key); known != small_images_.end())
    return known->second;
  if (small_images_.size() == kMaxRemembered) small_images_.clear();
  return small_images_.emplace(std::move(key), decode(entry, true, found)).first->second;
}

void ImageReader::add(Entry entry, FoundContainer& found) {
  Container& container = found.container;
  const Target target = entry.image.target;
  if (depth_ != Depth::sample && target.kind == ImageKind::ptx) {
    const std::size_t size = std::min(entry.options.size, 4 * kKiB);
    found.looks_relocatable |= contains(window_.peek(entry.options.offset, size), "--compile-only");
  }
  // Before 13, only sm_100 and later had the new ABI.
  if (entry.new_cubin_abi && target.capability.major < 10) entry.image.toolkit_major = 13;
  container.images.push_back(entry.image);

  // Only at the last entry is the container's kind known while a payload is still ahead.
  const bool is_last = entry.end == container.offset + container.size_bytes;
  const std::size_t earlier = is_last ? seen_[kind_of(container)]++ : 0;
  const bool whole =
      depth_ == Depth::every_image ||
      entry.image.expanded_bytes <= (entry.debug ? kLargestEmptyDebug : kLargestEmpty);
  const bool glance =
      is_last && !whole &&
      (depth_ == Depth::every_container || (earlier == 0 && glances_++ < kMaxGlances));
  Contents contents;
  contents.has_code = true;
  if (entry.readable && (whole || glance)) {
    contents = whole ? decode_once(entry, found) : decode(entry, false, found);
  } else if (entry.readable) {
    check_start(entry);
  }
  found.looks_relocatable |= contents.relocatable || target.kind == ImageKind::lto;
  record(std::move(contents), depth_ == Depth::every_image, container.images.back(), container);
  if (!is_last) return;
  infer_from_siblings(container);
  if (earlier >= kNamedContainersPerKind) container.sample_kernels = std::vector<std::string>();
}

}  // namespace cuprobe
