// Demangles names from files, at a bounded cost.
#include "core/base/demangle.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/compiler.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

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

std::string demangle(const std::string& name) {
  if (!starts_with(name, "_Z")) return name;
  if (!is_cheap_to_demangle(name)) return outline(name);
  constexpr std::size_t kLongestReadable = 160;
  const std::optional<std::string> text = demangle_by_runtime(name);
  return text && text->size() <= kLongestReadable ? *text : outline(name);
}

}  // namespace cuprobe
