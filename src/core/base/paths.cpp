// Takes paths apart, joins them and matches them, without looking at any file.
#include "core/base/paths.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/platform.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

std::string with_slashes(std::string_view path) {
  std::string text(path);
  if (kIsWindows) std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

bool is_absolute(std::string_view path) {
  if (starts_with(path, "/")) return true;
  if (!kIsWindows) return false;
  return starts_with(path, "\\") || (path.size() >= 2 && is_letter(path[0]) && path[1] == ':');
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string path_beside(std::string_view file, std::string_view path) {
  return starts_with(path, "/") ? std::string(path) : cat(folder_of(file), '/', path);
}

std::string normal_path(std::string_view path) {
  const bool from_root = starts_with(path, "/");
  std::vector<std::string_view> parts;
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != ".." || !from_root) {
      parts.push_back(part);
    }
  }
  if (from_root) return '/' + join(parts, "/");
  return parts.empty() ? "." : join(parts, "/");
}

namespace {

/// Removes one UTF-8 character. Compared as strings, characters are in the order of their codes.
std::string_view consume_character(std::string_view& text) {
  std::size_t length = std::min<std::size_t>(1, text.size());
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  const std::string_view character = text.substr(0, length);
  text.remove_prefix(length);
  return character;
}

std::string_view consume_literal(std::string_view& glob) {
  if (glob.size() > 1) consume(glob, "\\");
  return consume_character(glob);
}

struct CharacterClass {
  std::string_view name;
  std::string_view ranges;  ///< The first and the last character of each.
};

constexpr CharacterClass kClasses[] = {
    {"[:alnum:]", "09AZaz"},   {"[:alpha:]", "AZaz"},
    {"[:blank:]", "\t\t  "},   {"[:cntrl:]", "\1\37\177\177"},
    {"[:digit:]", "09"},       {"[:graph:]", "!~"},
    {"[:lower:]", "az"},       {"[:print:]", " ~"},
    {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\r  "},
    {"[:upper:]", "AZ"},       {"[:xdigit:]", "09AFaf"},
};

/// Removes one member of a set (a class, a range or a character), and says whether it matches.
bool consume_member(std::string_view& set, std::string_view character) {
  for (const auto& [name, ranges] : kClasses) {
    if (!consume(set, name)) continue;
    for (std::size_t i = 0; i < ranges.size(); i += 2) {
      if (ranges[i] <= character[0] && character[0] <= ranges[i + 1]) return true;
    }
    return false;
  }
  const std::string_view first = consume_literal(set);
  const bool is_range = !starts_with(set, "-]") && consume(set, "-");
  const std::string_view last = is_range ? consume_literal(set) : first;
  return first <= character && character <= last;
}

/// Removes the part of `glob` that stands for one character, and says whether it matches.
bool consume_element(std::string_view& glob, std::string_view character) {
  if (consume(glob, "?")) return true;
  if (std::string_view set = glob; consume(set, "[")) {
    const bool negated = consume(set, "!") || consume(set, "^");
    bool found = false;
    while (!set.empty()) {
      if (consume_member(set, character)) found = true;
      if (!consume(set, "]")) continue;
      glob = set;
      return found != negated;
    }
    // A bracket that is never closed stands for itself.
  }
  return consume_literal(glob) == character;
}

bool matches(std::string_view glob, std::string_view text, bool may_end_at_slash) {
  // Only the last `*` ever needs to take more, which keeps the time to the product of the lengths.
  std::optional<std::string_view> glob_after_star;
  std::string_view text_after_star;
  for (;;) {
    if (consume(glob, "*")) {
      glob_after_star = glob;
      text_after_star = text;
      continue;
    }
    if (text.empty()) return glob.empty();
    if (glob.empty() && may_end_at_slash && text[0] == '/') return true;
    if (!glob.empty() && consume_element(glob, consume_character(text))) continue;
    if (!glob_after_star) return false;
    consume_character(text_after_star);
    glob = *glob_after_star;
    text = text_after_star;
  }
}

}  // namespace

bool glob_matches(std::string_view glob, std::string_view text) {
  return matches(glob, text, false);
}

bool glob_matches_leading(std::string_view glob, std::string_view path) {
  return matches(glob, path, true);
}

}  // namespace cuprobe
