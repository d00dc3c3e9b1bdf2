/// Makes the values in our records fit to print.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cuprobe/export.hpp>

namespace cuprobe {

/// `text` with control characters and invalid UTF-8 written as `\xNN`. Paths and names in our
/// records are bytes from files: pass them through this before printing them.
CUPROBE_API std::string printable(std::string_view text);

/// "79.2 GiB", "48 KiB", "512 B".
CUPROBE_API std::string format_bytes(std::uint64_t bytes);

}  // namespace cuprobe
