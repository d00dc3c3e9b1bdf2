// Paths as text. They are UTF-8 with `/` between the parts, on every system. `std::filesystem` is
// no use for them: on Windows it takes a `std::string` to be in the ANSI code page.
#pragma once

#include <string>
#include <string_view>

#include "core/base/platform.hpp"

namespace cuprobe {

/// Between the folders of `PATH` and its like.
inline constexpr char kPathListSeparator = kIsWindows ? ';' : ':';

/// For a path that a user or the system gave: on Windows, turns each `\` into `/`.
std::string with_slashes(std::string_view path);

/// Whether `path` does not depend on a folder that it is joined to: `/a`, and on Windows `C:/a`.
bool is_absolute(std::string_view path);

/// Without `.`, `a/..`, doubled slashes or a last slash, and "." where nothing is left. Looks at
/// no file, so it also suits the name of an archive's member.
std::string normal_path(std::string_view path);

std::string_view file_name(std::string_view path);
/// "." for a path that names no folder.
std::string folder_of(std::string_view path);
/// A path that is relative to the folder of `file`, unless it is absolute.
std::string path_beside(std::string_view file, std::string_view path);

/// Whether it may be a hash that auditwheel or delvewheel has put into a file's name.
inline bool is_hash(std::string_view word) {
  return word.size() >= 8 && word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace cuprobe
