// Which images a folder holds, as `docker save`, OCI tools and skopeo write it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/result.hpp>

#include "tool/facts/inputs.hpp"
#include "tool/inventory/inventory.hpp"

namespace cuprobe {

/// Paths are relative to the layout's folder.
struct Layout {
  struct Image {
    ContainerImage about;
    std::string config;
    std::vector<std::string> layers;  ///< The lowest first.
  };
  std::vector<Image> images;
  std::set<std::string> layers;                       ///< Of all the images.
  std::map<std::string, std::uint64_t> stated_bytes;  ///< Of the layers whose manifest says.
  std::set<std::string> artifacts;  ///< Blobs that a manifest lists, and that are no layers.
  std::vector<Error> errors;

  bool is_empty() const { return images.empty() && errors.empty(); }
  /// Whether a file counts only as a part of the images. Blobs of earlier builds count not at all.
  bool owns(const std::string& path) const;
};

/// No image's document is larger.
constexpr std::size_t kMaxDocumentBytes = std::size_t{1} << 20;
/// Of all that may describe the images in one archive. A real one has a few dozen KiB.
constexpr std::size_t kMaxDocumentsBytes = 16 * kMaxDocumentBytes;

/// Whether a file of this name makes its folder worth a read_layout().
bool is_image_index(std::string_view name);
/// Whether a member is named as a layer is. Its manifest may come after it, so that is all we know.
bool may_be_layer(std::string_view path);
/// Whether `docker save` would put a layer at this path of its archive, and nobody else a file.
bool is_saved_layer(std::string_view path);
/// Whether read_layout() may ask for a member that starts so.
bool may_be_document(std::string_view path, std::string_view text);

/// A manifest may name any path, and nothing outside its folder is read.
bool lies_within_layout(std::string_view path);

/// A folder, on disk or in an archive.
struct LayoutFiles {
  /// A file's text; "" where it is no small document, and nothing where it is not there.
  std::function<std::optional<std::string>(const std::string& path)> read;
  /// The names within a folder, whose path ends in a slash.
  std::function<std::vector<std::string>(const std::string& folder)> list;
};

/// Empty for the `index.json` and `manifest.json` of other programs.
Layout read_layout(const LayoutFiles& files);

}  // namespace cuprobe
