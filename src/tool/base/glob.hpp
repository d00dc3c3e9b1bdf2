// Patterns for names and paths, in which `*` stands for any text and `?` for one byte.
#pragma once

#include <string_view>

namespace cuprobe {

/// Whether all of `text` matches. `*` also matches a `/`.
bool glob_matches(std::string_view glob, std::string_view text);

/// Whether `path` matches, or a folder that it starts with: "a*" and "a/b" both match "a/b/c".
bool glob_matches_leading(std::string_view glob, std::string_view path);

/// Whether `text` matches one of several globs that spaces separate, as the tables keep them.
bool is_one_of(std::string_view globs, std::string_view text);

}  // namespace cuprobe
