// Builds and takes apart text, the same in every locale.
#include "core/base/text.hpp"

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/text.hpp>

#include "core/base/ranges.hpp"

namespace cuprobe {

std::optional<int> consume_number(std::string_view& text) {
  std::size_t digits = 0;
  while (digits < text.size() && is_digit(text[digits])) ++digits;
  if (digits == 0 || digits > 9) return std::nullopt;
  int value = 0;
  std::from_chars(text.data(), text.data() + digits, value);
  text.remove_prefix(digits);
  return value;
}

std::optional<int> parse_number(std::string_view text) {
  const auto value = consume_number(text);
  return text.empty() ? value : std::nullopt;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string hex(std::uint64_t value) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value, 16).ptr;
  return "0x" + std::string(digits.data(), end);
}

std::string hex_byte(char byte) { return hex(0x100U | static_cast<unsigned char>(byte)).substr(3); }

std::string count_of(std::size_t count, std::string_view noun) {
  return cat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string first_few(const std::vector<std::string>& items, std::size_t shown) {
  if (items.size() < 2) return join(items);
  const std::size_t named = std::min(shown, items.size() - 1);
  const std::size_t rest = items.size() - named;
  const std::vector<std::string> first(items.begin(),
                                       items.begin() + static_cast<std::ptrdiff_t>(named));
  return cat(join(first), " and ", rest == 1 ? items.back() : cat(rest, " more"));
}

std::vector<int> parse_dotted(std::string_view text) {
  std::vector<int> numbers;
  for (const std::string_view part : split(text, '.')) {
    const auto number = parse_number(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

std::string shell_word(std::string_view text) {
  const auto is_special = [](char c) {
    return !is_letter(c) && !is_digit(c) && !contains("_-./=+:,@", {&c, 1});
  };
  if (!text.empty() && !any(text, is_special)) return std::string(text);
  return cat('\'', join(split(text, '\''), "'\\''"), '\'');
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  while (unit + 1 < kUnits.size() && bytes >> (10 * (unit + 1)) != 0) ++unit;
  const std::uint64_t size = std::uint64_t{1} << (10 * unit);
  if (bytes % size == 0) return cat(bytes / size, ' ', kUnits[unit]);
  const std::uint64_t tenths = bytes / size * 10 + (bytes % size * 10 + size / 2) / size;
  return cat(tenths / 10, '.', tenths % 10, ' ', kUnits[unit]);
}

}  // namespace cuprobe
