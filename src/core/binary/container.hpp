// Reads one fatbinary container into a Container.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/target.hpp>

#include "core/base/text.hpp"
#include "core/binary/decompressor.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/image.hpp"
#include "core/binary/window.hpp"

namespace cuprobe {

/// A container, with what its bytes tell of its role.
struct FoundContainer {
  Container container;
  std::uint64_t padded_end = 0;  ///< Past the zeros that follow it.
  bool looks_relocatable = false;
  bool names_device_runtime = false;
  /// A hash of its targets. Containers of one kind share their verdict. Empty without entries.
  std::optional<std::uint64_t> kind;
  /// The kinds of large PTX that a BackwardSearch passed over.
  std::vector<std::uint64_t> unread_ptx;
  bool ends_in_large_image = false;  ///< Only a container's last image is ever sampled.
};

enum class Depth {
  /// Only small images. For a BackwardSearch, which cannot know which container is the first of its
  /// kind.
  small_images,
  /// Small images, which may be empty, and the start of one large image of each kind of container.
  sample,
  /// Also the start of one image of every container, to tell which are relocatable.
  every_container,
  every_image,
};

inline Depth depth_for(const InspectOptions& options, Depth usual = Depth::sample) {
  return options.decode_all ? Depth::every_image : usual;
}

/// The record of an image that has no container around it.
Container hold_bare(BareImage bare, std::uint64_t size, bool keep_kernels);

/// The start of any 64-bit little-endian ELF file.
constexpr std::string_view kCubinMarker = "\177ELF\2\1\1";

/// The start of a container, and of a cubin outside one.
constexpr Markers kCodeMarkers(kContainerMarker, kCubinMarker);

/// Which of the two was found at `offset`.
inline bool is_container_at(Window& window, std::uint64_t offset) {
  return starts_with(window.peek(offset, 1), kContainerMarker.substr(0, 1));
}

/// Reads one container, entry by entry, and decodes the payloads that are worth it.
class ContainerReader {
 public:
  ContainerReader(Window& window, Depth depth) : window_(window), depth_(depth) {}

  /// The container whose marker is at `offset`, as a loose one. Throws where it is not whole.
  FoundContainer read(std::uint64_t offset);
  /// A cubin that a program keeps as data. Empty unless a whole one starts at `offset`. Nothing
  /// says that one should, so whatever else lies there is no damage.
  std::optional<Container> read_embedded(std::uint64_t offset);
  /// After read() has thrown, where to search on. That is never before anything that was read.
  std::uint64_t resume_at() const { return resume_at_; }
  /// Counts a container that another reader read without a sample, as if this one had read it.
  /// False where this one would have taken a sample, and so has to read it again.
  bool adopt(FoundContainer& found);
  /// Adds to the images of the file, which are limited.
  void count(std::size_t images);

 private:
  /// Adds an entry's images to its container. Reads nothing before the end of its fixed header.
  void add(const Entry& entry, FoundContainer& found);
  bool wants_whole(const Entry& entry) const;
  bool is_sample_due(const FoundContainer& found);
  bool takes_sample(FoundContainer& found);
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
  std::size_t samples_ = 0;
  std::unordered_map<std::string, Contents> small_images_;  ///< By their stored bytes.
  std::uint64_t resume_at_ = 0;
  std::size_t image_count_ = 0;
  std::uint64_t embedded_end_ = 0;
  std::uint64_t wasted_bytes_ = 0;
};

/// Refuses a file, or an archive of files, with more than the limits allow.
void check_counts(std::size_t containers, std::size_t images);

}  // namespace cuprobe
