// Matches a glob in a time that is at most the product of the two lengths.
#include "tool/base/glob.hpp"

#include <optional>

#include "core/base/source.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

enum class GlobEnd { at_end_of_text, also_at_a_slash };

bool matches_glob(std::string_view glob, std::string_view text, GlobEnd end) {
  // Only the last `*` ever needs to take more text.
  std::optional<std::string_view> glob_after_star;
  std::string_view text_after_star;
  for (;;) {
    if (consume(glob, "*")) {
      glob_after_star = glob;
      text_after_star = text;
    } else if (text.empty()) {
      return glob.empty();
    } else if (glob.empty() && end == GlobEnd::also_at_a_slash && text[0] == '/') {
      return true;
    } else if (consume(glob, "?") || consume(glob, text.substr(0, 1))) {
      text.remove_prefix(1);
    } else if (glob_after_star) {
      text_after_star.remove_prefix(1);
      glob = *glob_after_star;
      text = text_after_star;
    } else {
      return false;
    }
  }
}

}  // namespace

bool glob_matches(std::string_view glob, std::string_view text) {
  return matches_glob(glob, text, GlobEnd::at_end_of_text);
}

bool glob_matches_leading(std::string_view glob, std::string_view path) {
  return matches_glob(glob, path, GlobEnd::also_at_a_slash);
}

bool is_one_of(std::string_view globs, std::string_view text) {
  while (!globs.empty()) {
    const std::string_view glob = globs.substr(0, globs.find(' '));
    if (glob_matches(glob, text)) return true;
    globs = clip(globs, {glob.size() + 1, globs.size()});
  }
  return false;
}

}  // namespace cuprobe
