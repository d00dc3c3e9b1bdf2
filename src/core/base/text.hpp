// Builds and takes apart text, the same in every locale.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cuprobe {

using namespace std::string_view_literals;

/// An enumerator's name, from names in the enumeration's order.
template <class Enum, class... Names>
const char* name_of(Enum value, Names... names) {
  const std::array<const char*, sizeof...(Names)> table{names...};
  const auto index = static_cast<std::size_t>(value);
  return index < table.size() ? table[index] : "unknown";
}

template <class T>
void append(std::string& out, const T& part) {
  if constexpr (std::is_same_v<T, char> || std::is_convertible_v<const T&, std::string_view>) {
    out += part;
  } else if constexpr (std::is_integral_v<T>) {
    out += std::to_string(part);
  } else {
    out += to_string(part);
  }
}

/// Joins text, integers and anything with a to_string(). Unlike a stream, it ignores the locale.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <class Range>
std::string join(const Range& parts, std::string_view separator = ", ") {
  std::string out;
  std::string_view before;
  for (const auto& part : parts) {
    out += before;
    append(out, part);
    before = separator;
  }
  return out;
}

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}
inline bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Removes `prefix` from `text` where it is there.
inline bool consume(std::string_view& text, std::string_view prefix) {
  if (!starts_with(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}
/// Removes the leading decimal digits from `text`. Empty for none, or more than nine.
std::optional<int> consume_number(std::string_view& text);
/// The value of a text that is nothing but decimal digits.
std::optional<int> parse_number(std::string_view text);

/// Removes a leading "12.4" from `text`.
template <class Version>
std::optional<Version> consume_version(std::string_view& text) {
  const auto first = consume_number(text);
  const auto second = first && consume(text, ".") ? consume_number(text) : std::nullopt;
  if (!second) return std::nullopt;
  return Version{*first, *second};
}

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
/// Keeps empty pieces, so that joining them gives the text back.
std::vector<std::string_view> split(std::string_view text, char separator);
/// "0x1f40".
std::string hex(std::uint64_t value);
/// The two digits of one byte.
std::string hex_byte(char byte);
/// "1 file", "2 files".
std::string count_of(std::size_t count, std::string_view noun);
/// "a", "a and b", "a, b and c", or with more than `shown` and one, "a, b and 3 more".
std::string first_few(const std::vector<std::string>& items, std::size_t shown = 4);

/// As one word for a POSIX shell, in quotes where it needs them.
std::string shell_word(std::string_view text);
/// The numbers of "9.5.1". Empty where anything else stands between the dots.
std::vector<int> parse_dotted(std::string_view text);

}  // namespace cuprobe
