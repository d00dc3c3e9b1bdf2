#pragma once

#include <string>  // Defines the standard library's ABI macros.

// Our records hold standard strings, whose layout differs between standard libraries. The tag goes
// into every symbol's name, so a host built on another layout gets a link error, not a crash.
#if defined(_LIBCPP_VERSION)
#define CUPROBE_API __attribute__((visibility("default"), abi_tag("libcxx")))
#elif defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#define CUPROBE_API __attribute__((visibility("default"), abi_tag("old_libstdcxx_abi")))
#else
#define CUPROBE_API __attribute__((visibility("default")))
#endif
