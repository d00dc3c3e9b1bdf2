// The one way to parse JSON. nlohmann_json gets a name of our own, so that a static link cannot
// merge it with the host's copy.
#pragma once

#include <string_view>

#define nlohmann cuprobe_nlohmann  // NOLINT(readability-identifier-naming)
#include <nlohmann/json.hpp>

namespace cuprobe {

using Json = nlohmann::json;

constexpr int kMaxJsonLevels = 32;

/// Copying a parsed value is recursive, so text from outside is measured first.
inline bool nests_too_deeply(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size() && depth <= kMaxJsonLevels; ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
  }
  return depth > kMaxJsonLevels;
}

/// Null where it is not valid, or nests too deeply.
inline Json parse_json(std::string_view text) {
  if (nests_too_deeply(text)) return {};
  Json parsed = Json::parse(text, nullptr, false);
  if (parsed.is_discarded()) return {};
  return parsed;
}

/// Null where `object` is none, or lacks the key.
inline const Json& field_of(const Json& object, const char* key) {
  static const Json none;
  const auto found = object.find(key);
  return found != object.end() ? *found : none;
}

}  // namespace cuprobe
