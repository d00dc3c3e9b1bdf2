#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <memory>

#include <cuprobe/text.hpp>

#include "support/strings.hpp"

namespace cuprobe {
namespace {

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

}  // namespace cuprobe
