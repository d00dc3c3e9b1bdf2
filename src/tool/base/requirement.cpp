// Takes a line of `Requires-Dist` apart. Conditions are kept as text, for an installer to decide.
#include "tool/base/requirement.hpp"

#include <algorithm>

#include "core/base/source.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

std::string without_any_of(std::string_view unwanted, std::string_view text) {
  std::string kept;
  for (const char c : text) {
    if (!contains(unwanted, {&c, 1})) kept += c;
  }
  return kept;
}

void read_marker(std::string_view marker, Requirement& requirement) {
  constexpr std::string_view kExtraTest = "extra==\"";
  std::string plain = without_any_of(" \t()", marker);
  std::replace(plain.begin(), plain.end(), '\'', '"');
  std::string_view rest = clip(plain, {plain.find(kExtraTest), plain.size()});
  const bool starts_with_extra = rest.size() == plain.size();
  if (consume(rest, kExtraTest)) {
    requirement.for_extra = normal_name(rest.substr(0, rest.find('"')));
    if (starts_with_extra && rest.size() == requirement.for_extra.size() + 1) return;
  }
  requirement.marker = marker;
}

}  // namespace

std::string normal_name(std::string_view name) {
  std::string normal = lower(name);
  std::replace_if(
      normal.begin(), normal.end(), [](char c) { return c == '_' || c == '.'; }, '-');
  return normal;
}

std::string_view Requirement::pin() const {
  std::string_view version = specifier;
  return consume(version, "==") && !contains(version, ",") ? version : std::string_view();
}

std::string to_string(const Requirement& requirement) {
  const bool has_marker = !requirement.marker.empty() && requirement.for_extra.empty();
  return cat(requirement.name,
             requirement.extras.empty() ? "" : cat('[', join(requirement.extras, ","), ']'),
             requirement.specifier, has_marker ? "; " + requirement.marker : "");
}

Requirement parse_requirement(std::string_view text) {
  const std::size_t semicolon = std::min(text.find(';'), text.size());
  const std::string wanted = without_any_of(" \t()", text.substr(0, semicolon));
  std::string_view rest = wanted;
  Requirement requirement{normal_name(rest.substr(0, rest.find_first_of("[=<>!~@")))};
  rest.remove_prefix(requirement.name.size());
  if (consume(rest, "[")) {
    const std::string_view extras = rest.substr(0, rest.find(']'));
    for (const std::string_view extra : split(extras, ',')) {
      requirement.extras.push_back(normal_name(extra));
    }
    rest = clip(rest, {extras.size() + 1, rest.size()});
  }
  if (!starts_with(rest, "@")) requirement.specifier = rest;
  read_marker(trim(clip(text, {semicolon + 1, text.size()})), requirement);
  return requirement;
}

}  // namespace cuprobe
