/// How the C++ API's functions are exported and named.
#pragma once

#include <string>  // Defines the standard library's ABI macros.

#include <cuprobe/export.h>

// Our records hold standard strings and vectors, whose layout differs between standard libraries
// and between their modes. The tag goes into every C++ function's name, so a host built on another
// layout gets a link error, not a crash. The C API has no such types, and links with any of them.
// Microsoft's linker compares the layouts by itself.
#if defined(_LIBCPP_VERSION)
#define CUPROBE_API CUPROBE_C_API CUPROBE_GNU_ATTRIBUTE((abi_tag("libcxx")))
#elif defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI && defined(_GLIBCXX_DEBUG)
#define CUPROBE_API \
  CUPROBE_C_API CUPROBE_GNU_ATTRIBUTE((abi_tag("old_libstdcxx_abi", "glibcxx_debug")))
#elif defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#define CUPROBE_API CUPROBE_C_API CUPROBE_GNU_ATTRIBUTE((abi_tag("old_libstdcxx_abi")))
#elif defined(_GLIBCXX_DEBUG)
#define CUPROBE_API CUPROBE_C_API CUPROBE_GNU_ATTRIBUTE((abi_tag("glibcxx_debug")))
#else
#define CUPROBE_API CUPROBE_C_API
#endif
