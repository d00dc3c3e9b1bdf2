// The headers of a fatbinary. docs/how-it-decides/fatbin-format.md describes the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>

#include "core/base/source.hpp"

namespace cuprobe {

/// The magic number, version 1 and a header size of 16. The magic alone also occurs by chance.
constexpr std::string_view kContainerMarker("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
constexpr std::size_t kContainerHeaderBytes = 16;
constexpr std::size_t kEntryHeaderBytes = 64;

/// One image, as far as its header tells.
struct Entry {
  Image image;
  Range payload;  ///< Without padding, where it is compressed.
  std::uint64_t end = 0;
  Range options;  ///< The rest of the header: the compiler's options, or a table of parts.
  bool debug = false;
  bool readable = false;  ///< A cubin, PTX or Tile IR that is stored in a way we know.
  bool new_cubin_abi = false;
  bool has_parts = false;  ///< From `nvcc --concat`: its payload holds several images.
};

/// One of the images in an entry that has parts.
struct Part {
  Entry entry;
  Range bytes;  ///< Within the expanded payload.
};

/// Whether `bytes` could hardly be anything but the start of an entry.
bool looks_like_entry(std::string_view bytes);

/// Checks and decodes the header at `offset`, in a container that stops at `container_end`.
Entry read_entry(std::string_view bytes, std::uint64_t offset, std::uint64_t container_end);

/// The container that starts at `offset`, by its header alone. Empty where none does.
std::optional<Range> container_at(Source& file, std::uint64_t offset);

/// Its targets, by the headers of its entries alone.
std::vector<Target> listed_targets(Source& file, Range container);

/// Decodes the table in `whole.options`. Empty where it is not laid out as we know it.
std::vector<Part> read_parts(const Entry& whole, std::string_view table);

}  // namespace cuprobe
