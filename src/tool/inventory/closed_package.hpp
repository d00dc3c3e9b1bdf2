// What is reported of a package that is not opened.
#pragma once

#include <string_view>

#include "tool/inventory/archive.hpp"
#include "tool/unpack/formats.hpp"

namespace cuprobe {

/// A package whose code is `unknown`, with the command that unpacks it. `obstacle` is what kept us
/// from doing that, for a format that we can open otherwise.
FileContents leave_closed(const PackedFormat& format, const Place& place,
                          std::string_view obstacle = "");

}  // namespace cuprobe
