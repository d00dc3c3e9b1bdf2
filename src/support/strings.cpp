#include "support/strings.hpp"

#include <array>
#include <charconv>

namespace cuprobe {
namespace {

void append_code_point(std::string& out, std::uint32_t code) {
  const int continuations = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<std::uint32_t, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLeads[continuations] | code >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t at) -> std::uint32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string out;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit_at(at);
    if ((code & 0xFC00) == 0xD800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
    }
    append_code_point(out, code);
  }
  return out;
}

}  // namespace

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

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string path_beside(std::string_view file, std::string_view path) {
  return starts_with(path, "/") ? std::string(path) : cat(folder_of(file), '/', path);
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

std::string to_utf8(std::string_view bytes) {
  if (consume(bytes, "\xEF\xBB\xBF")) return std::string(bytes);
  if (consume(bytes, "\xFF\xFE")) return from_utf16(bytes, false);
  if (consume(bytes, "\xFE\xFF")) return from_utf16(bytes, true);
  // Without a mark, UTF-16 shows in the zero half of its first character, which is ASCII here.
  if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0)) {
    return from_utf16(bytes, bytes[0] == 0);
  }
  return std::string(bytes);
}

}  // namespace cuprobe
