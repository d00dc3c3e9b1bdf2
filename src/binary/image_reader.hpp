#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include <cuprobe/inspect.hpp>

#include "binary/contents.hpp"
#include "binary/decompress.hpp"
#include "binary/fatbin.hpp"

namespace cuprobe {

/// A container, with what its bytes tell of its role.
struct FoundContainer {
  Container container;
  std::uint64_t padded_end = 0;  ///< Past the zeros that follow it.
  bool looks_relocatable = false;
  bool names_device_runtime = false;
  /// A hash of its targets. Containers of one kind share their verdict. Empty without entries.
  std::optional<std::uint64_t> kind;
  std::vector<std::uint64_t> unread_ptx;  ///< The kinds of large PTX that a Scout passed over.
  bool ends_in_large_image = false;       ///< So a glance could be taken at it.
};

enum class Depth {
  /// Only small images. For a Scout, which cannot know which container is the first of its kind.
  without_glances,
  /// Small images, which may be empty, and the start of one large image of each kind of container.
  sample,
  /// Also the start of one image of every container, to tell which are relocatable.
  every_container,
  every_image,
};

inline Depth depth_for(const InspectOptions& options, Depth usual = Depth::sample) {
  return options.decode_all ? Depth::every_image : usual;
}

/// Decides which payloads are worth decoding, and decodes them.
class ImageReader {
 public:
  ImageReader(Window& window, Depth depth) : window_(window), depth_(depth) {}

  /// Adds an entry's images to its container, and returns how many. Reads nothing before the end
  /// of the entry's fixed header.
  std::size_t add(const Entry& entry, FoundContainer& found);
  /// See ContainerReader::adopt().
  bool adopt(FoundContainer& found);

 private:
  bool wants_whole(const Entry& entry) const;
  bool is_glance_due(const FoundContainer& found);
  bool takes_glance(FoundContainer& found);
  void count_kind(FoundContainer& found);
  std::optional<Target> read_ptx_target(const Entry& entry, FoundContainer& found);
  void read_single(const Entry& entry, FoundContainer& found);
  void read_concatenated(const Entry& entry, const std::vector<Part>& parts, FoundContainer& found);
  std::string_view expand(const Entry& entry, std::uint64_t size);
  Contents decode_once(const Entry& entry, FoundContainer& found);
  void check_start(const Entry& entry);

  Window& window_;
  Depth depth_;
  Decompressor decompressor_;
  std::unordered_map<std::uint64_t, std::size_t> seen_;  ///< How many containers of each kind.
  std::unordered_set<std::uint64_t> agreeing_ptx_;       ///< See read_ptx_target().
  std::size_t glances_ = 0;
  std::unordered_map<std::string, Contents> small_images_;  ///< By their stored bytes.
};

/// The record of an image that has no container around it.
Container hold_bare(Image image, Contents contents, std::uint64_t size, bool keep_kernels);

}  // namespace cuprobe
