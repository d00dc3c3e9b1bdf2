// Counts and lists what a Binary holds.
#include "core/binary/summary.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/target.hpp>

#include "core/base/ranges.hpp"
#include "core/nvidia/libraries.hpp"

namespace cuprobe {
namespace {

constexpr std::string_view kRuntimeCompilers[] = {"NVRTC", "nvJitLink"};

void add_image(Summary& summary, const Image& image) {
  std::vector<TargetSize>& sizes = summary.sizes;
  const auto is_before = [&](const TargetSize& size) { return size.target < image.target; };
  auto place = std::partition_point(sizes.begin(), sizes.end(), is_before);
  if (place == sizes.end() || place->target != image.target) {
    place = sizes.insert(place, TargetSize{image.target});
  }
  place->images += 1;
  place->stored_bytes += image.stored_bytes;
  place->expanded_bytes += image.expanded_bytes;
  insert_sorted(summary.compression, image.compression);
  if (image.toolkit) insert_sorted(summary.toolkits, *image.toolkit);
  if (image.ptx_version) insert_sorted(summary.ptx_versions, *image.ptx_version);
  summary.toolkits_sampled |= image.target.kind == ImageKind::cubin && !image.toolkit;
  if (image.target.kind == ImageKind::unknown && !summary.unknown) {
    summary.unknown = "it has an entry of a kind that this version cannot read";
  }
}

}  // namespace

Summary summarize(const Binary& binary) {
  Summary summary;
  summary.unknown = binary.unknown;
  for (const Container& container : binary.containers) {
    constexpr Role kWithoutHeader[] = {Role::bare, Role::embedded, Role::text};
    if (!includes(kWithoutHeader, container.role)) ++summary.containers;
    summary.images += container.images.size();
    for (const Image& image : container.images) {
      if (image.has_code && container.role != Role::device_runtime) add_image(summary, image);
    }
  }
  for (const TargetSize& size : summary.sizes) {
    if (size.target.kind == ImageKind::cubin) summary.cubin.push_back(size.target);
    if (size.target.kind == ImageKind::ptx) summary.ptx.push_back(size.target);
    if (size.target.kind == ImageKind::lto) summary.lto.push_back(size.target);
  }
  for (const auto& compiler : kRuntimeCompilers) {
    const auto is_it = [&](std::string_view name) {
      const NvidiaLibrary* library = find_nvidia_library(name);
      return library != nullptr && library->product == compiler;
    };
    if (is_it(binary.soname.value_or("")) || any(binary.needed, is_it)) {
      summary.runtime_compilers.emplace_back(compiler);
    }
  }
  return summary;
}

void add_targets(const Summary& summary, std::vector<Target>& targets) {
  for (const auto* list : {&summary.cubin, &summary.ptx, &summary.lto}) {
    for (const Target& target : *list) insert_sorted(targets, target);
  }
}

bool has_device_code(const Binary& binary) {
  return binary.unknown || any(binary.containers, [](const Container& container) {
           return any(container.images, [](const Image& image) { return image.has_code; });
         });
}

}  // namespace cuprobe
