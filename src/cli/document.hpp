// The JSON documents that the command puts together from the library's parts.
#pragma once

#include <nlohmann/json.hpp>

#include "inputs.hpp"
#include "output.hpp"

namespace cuprobe::cli {

using Json = nlohmann::ordered_json;

inline Json new_document(const char* kind) { return {{"schema", kJsonSchema}, {"kind", kind}}; }

template <class T>
Json name_or_null(const std::optional<T>& value) {
  return value ? Json(to_string(*value)) : Json();
}

inline Json json_of(const std::vector<Error>& errors) {
  Json list = Json::array();
  for (const Error& error : errors) list.push_back({{"path", error.path}, {"cause", error.cause}});
  return list;
}

/// The keys that `scan` and `check` share.
inline void describe_inputs(const Haul& haul, const std::vector<std::string>& notes,
                            Json& document) {
  document["files_without_code"] = count_without_code(haul);
  document["runtime_compilers"] = haul.runtime_compilers;
  Json& not_found = document["not_found"] = Json::array();
  for (const Dependency& dependency : haul.not_found) {
    not_found.push_back({{"name", dependency.name}, {"needed_by", dependency.needed_by}});
  }
  document["notes"] = notes;
}

/// ASCII only, so that no name from a file can steer a terminal or make the text invalid.
inline void say_json(const Json& document) {
  say(document.dump(2, ' ', true, Json::error_handler_t::replace));
}

}  // namespace cuprobe::cli
