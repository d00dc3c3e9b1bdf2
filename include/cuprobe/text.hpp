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

/// A kernel's C++ name. Template arguments too large to read are left out; a name that is not
/// mangled comes back as it is.
CUPROBE_API std::string demangle(const std::string& name);

}  // namespace cuprobe
