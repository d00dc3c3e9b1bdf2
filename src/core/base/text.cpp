#include "core/base/text.hpp"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>

#include <cuprobe/text.hpp>
#include <cuprobe/version.h>
#include <cuprobe/version.hpp>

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

/// The length of the character that starts `text`; 0 if it is invalid or steers a terminal.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3FU);
  }
  // Below these are overlong forms and, for two bytes, the C1 controls.
  constexpr std::array<std::uint32_t, 5> kSmallest{0, 0, 0xA0, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < kSmallest[length] || code > 0x10FFFF || surrogate || reorders ? 0 : length;
}

/// Each back-reference can double the output, so a short name can ask for gigabytes.
bool is_cheap_to_demangle(std::string_view name) {
  int doublings = 0;
  for (std::size_t i = 0; i + 1 < name.size(); ++i) {
    const char next = name[i + 1];
    const bool refers = next == '_' || is_digit(next) || (next >= 'A' && next <= 'Z');
    if ((name[i] == 'S' || name[i] == 'T') && refers) ++doublings;
    if (name[i] == 'D' && next == 'p') doublings += 4;
  }
  return name.size() <= 400 && doublings <= 16;
}

/// The qualified name alone: "cub::scan<...>".
std::string outline(const std::string& name) {
  std::string_view rest = std::string_view(name).substr(2);
  const bool nested = consume(rest, "N");
  std::vector<std::string_view> parts;
  while (nested || parts.empty()) {
    consume(rest, "L");
    const auto length = static_cast<std::size_t>(consume_number(rest).value_or(0));
    if (length == 0 || length > rest.size()) break;
    parts.push_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  if (parts.empty()) return name;
  return join(parts, "::") + (starts_with(rest, "I") ? "<...>" : "(...)");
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

std::string first_few(const std::vector<std::string>& items, std::size_t shown) {
  if (items.size() <= shown + 1) return join(items);
  const std::vector<std::string> first(items.begin(), items.begin() + shown);
  return cat(join(first), " and ", items.size() - shown, " more");
}

std::string in_words(std::vector<std::string> items) {
  if (items.size() < 2) return join(items);
  const std::string last = std::move(items.back());
  items.pop_back();
  return cat(join(items), " and ", last);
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

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) out += "\\x" + hex_byte(text[0]);
    out += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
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

std::string demangle(const std::string& name) {
  if (!starts_with(name, "_Z")) return name;
  if (!is_cheap_to_demangle(name)) return outline(name);
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  constexpr std::size_t kReadable = 160;
  return text && std::string_view(text.get()).size() <= kReadable ? text.get() : outline(name);
}

#define CUPROBE_TEXT(number) #number
#define CUPROBE_DOTTED(a, b, c) CUPROBE_TEXT(a) "." CUPROBE_TEXT(b) "." CUPROBE_TEXT(c)
const char* library_version() {
  return CUPROBE_DOTTED(CUPROBE_VERSION_MAJOR, CUPROBE_VERSION_MINOR, CUPROBE_VERSION_PATCH);
}

}  // namespace cuprobe
