// Turns the bytes of a text file into UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace cuprobe {

/// Drops a byte order mark, and converts UTF-16 where the mark says so.
std::string to_utf8(std::string_view bytes);

}  // namespace cuprobe
