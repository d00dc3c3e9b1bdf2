// What is known of the system at compile time. Other code asks with a plain `if`, so that every
// branch is always compiled.
#pragma once

#include <string_view>

namespace cuprobe {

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

#if defined(__aarch64__) || defined(_M_ARM64)
inline constexpr std::string_view kProcessor = "aarch64";
#else
inline constexpr std::string_view kProcessor = "x86_64";
#endif

}  // namespace cuprobe
