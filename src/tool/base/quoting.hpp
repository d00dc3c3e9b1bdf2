// Text as one word of a command, for the shells of Windows. shell_word() does it for the others.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

/// For both cmd and PowerShell. Empty where no quoting makes it plain text in both.
inline std::optional<std::string> windows_word(std::string_view text) {
  constexpr std::string_view kUnsafe[] = {"\"", "%", "$", "`", "!", "\u201C", "\u201D", "\u201E"};
  if (any(kUnsafe, [&](std::string_view mark) { return contains(text, mark); })) {
    return std::nullopt;
  }
  const bool is_plain =
      shell_word(text) == text && text.find_first_of(",@") == std::string_view::npos;
  return is_plain ? std::string(text) : cat('"', text, '"');
}

}  // namespace cuprobe
