// Cleans a typed list, and cuts it into items and words.
#include "core/nvidia/typed_lists.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>
#include <cuprobe/text.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

constexpr std::pair<std::string_view, std::string_view> kTypography[] = {
    {"\xC2\xA0", " "},                                                 // No-break space
    {"\xE2\x80\xAF", " "},                                             // Narrow no-break space
    {"\xE2\x80\x91", "-"},                                             // Non-breaking hyphen
    {"\xE2\x80\x93", "-"},                                             // En dash
    {"\xC3\x97", "x"},                                                 // Multiplication sign
    {"\xE2\x80\x9C", "\""}, {"\xE2\x80\x9D", "\""}, {"\xC2\xAE", ""},  // Registered
    {"\xE2\x84\xA2", ""},                                              // Trade mark
    {"\xE2\x80\x8B", ""},                                              // Zero-width space
    {"\xEF\xBB\xBF", ""},                                              // Byte order mark
};

/// Trims each piece, and leaves out the empty ones.
std::vector<std::string_view> split_at_any(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!trim(piece).empty()) pieces.push_back(trim(piece));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

}  // namespace

Error refusal(std::string_view what, std::string_view text, const std::string& why) {
  return {ErrorCode::invalid_argument, "",
          cat(what, " \"", printable(text.substr(0, kLongestTypedName)), "\": ", why)};
}

std::string plain_text(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto* row =
        find_first(kTypography, [&](const auto& r) { return starts_with(text, r.first); });
    plain += row != nullptr ? row->second : text.substr(0, 1);
    text.remove_prefix(row != nullptr ? row->first.size() : 1);
  }
  return plain;
}

std::vector<std::string_view> list_items(std::string_view list) {
  return split_at_any(list, ",;|\r\n\"'[]");
}

std::vector<std::string_view> words_in(std::string_view item) { return split_at_any(item, " \t"); }

}  // namespace cuprobe
