// The calls of libarchive, as pointers, so that it can be linked in or loaded on first use.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <optional>
#include <string>

namespace cuprobe {

struct Libarchive {
  std::optional<std::string> failure;  ///< Why none of the calls may be made.

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define CUPROBE_CALL(name) decltype(&archive_##name) name = nullptr;
#include "tool/unpack/libarchive_calls.inc"
#undef CUPROBE_CALL
};

/// A build takes this from libarchive_loaded.cpp or from libarchive_linked.cpp.
Libarchive bind_libarchive();

}  // namespace cuprobe
