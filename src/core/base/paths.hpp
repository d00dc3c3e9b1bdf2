#pragma once

#include <string>
#include <string_view>

namespace cuprobe {

// What is known of the system at compile time. Other code asks with a plain `if`.

#if defined(__linux__)
inline constexpr bool kIsLinux = true;
#else
inline constexpr bool kIsLinux = false;
#endif

#if defined(_WIN32)
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

/// In what scripts/amalgamate writes, which does without the rarer readers to stay small.
#ifdef CUPROBE_TWO_FILES
inline constexpr bool kIsTwoFiles = true;
#else
inline constexpr bool kIsTwoFiles = false;
#endif

#if defined(__aarch64__)
inline constexpr std::string_view kProcessor = "aarch64";
#else
inline constexpr std::string_view kProcessor = "x86_64";
#endif

// Paths as text. They are UTF-8 with `/` between the parts, on every system. `std::filesystem` is
// no use for them: on Windows it takes a `std::string` to be in the ANSI code page.

/// Between the folders of `PATH` and its like.
inline constexpr char kPathListSeparator = kIsWindows ? ';' : ':';

/// For a path that a user or the system gave: on Windows, turns each `\` into `/`.
std::string with_slashes(std::string_view path);

/// Whether `path` does not depend on a folder that it is joined to: `/a`, and on Windows `C:/a`.
bool is_absolute(std::string_view path);

/// Without `.`, `a/..`, doubled slashes or a last slash, and "." where nothing is left. Looks at
/// no file, so it also suits the name of an archive's member.
std::string normal_path(std::string_view path);

/// Whether all of `text` matches a shell pattern: `*`, `?`, `[a-z]`, `[!a]`, `[[:digit:]]`, and `\`
/// before a character that is meant as it is. `*` and `?` also match a `/`.
bool glob_matches(std::string_view glob, std::string_view text);

/// Whether `path` matches, or a folder that it starts with: "a*" and "a/b" both match "a/b/c".
bool glob_matches_leading(std::string_view glob, std::string_view path);

}  // namespace cuprobe
