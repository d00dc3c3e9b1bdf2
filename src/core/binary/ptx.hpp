// PTX: the text that the driver compiles.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <cuprobe/version.hpp>

#include "core/base/source.hpp"
#include "core/binary/image.hpp"

namespace cuprobe {

/// Whether UTF-8 `head` starts as PTX does. Empty while it has shown only comments and space.
std::optional<bool> starts_as_ptx(std::string_view head);

struct PtxModule {
  std::optional<PtxVersion> version;
  bool complete = false;  ///< It does not stop in the middle of a statement or a function.
  Contents contents;
};

/// Reads the top-level declarations of a whole module, or of its start.
PtxModule read_ptx(std::string_view text);
/// The same for up to `most` bytes of a file in any encoding, of which it holds a piece at a time.
PtxModule read_ptx(Source& source, std::uint64_t most);

}  // namespace cuprobe
