// Reads one file of any kind: a package and the packages within it, or a plain file.
#pragma once

#include <string_view>

#include <cuprobe/inspect.hpp>

#include "core/base/source.hpp"
#include "tool/inventory/archive.hpp"
#include "tool/inventory/plain_file.hpp"
#include "tool/unpack/formats.hpp"

namespace cuprobe {

/// How a file that can be read at any offset is packed; null where it is not.
const PackedFormat* packing_of(Source& file, std::string_view head);

/// A tar's members are left to unpack().
FileContents read_package(Source& file, const PackedFormat& format, const Place& place,
                          const Reading& reading);

/// The same for bytes of any format that can be read only once.
FileContents read_piped(const StreamReader& read, const Place& place, const Reading& reading);

}  // namespace cuprobe
