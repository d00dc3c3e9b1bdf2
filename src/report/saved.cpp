// Reads saved `devices` documents back.
#include <map>

#include <cuprobe/json.hpp>
#include <cuprobe/text.hpp>

#include "report/fields.hpp"
#include "support/failure.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

[[noreturn]] void refuse(const std::string& cause) { fail(ErrorCode::damaged, cause); }

// Each read() returns whether the value has the type and the form that its field needs.

bool read(const Json& json, std::string& out) {
  if (json.is_string()) out = json.get<std::string>();
  return json.is_string();
}

template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
bool read(const Json& json, T& out) {
  if (std::is_same_v<T, bool> ? !json.is_boolean() : !json.is_number()) return false;
  if constexpr (!std::is_same_v<T, bool>) {
    const auto number = json.get<double>();
    const auto highest = static_cast<double>(std::numeric_limits<T>::max());
    if (number < std::numeric_limits<T>::lowest() || number >= highest + 1) return false;
  }
  out = json.get<T>();
  return true;
}

template <class T, std::enable_if_t<std::is_enum_v<T>, int> = 0>
bool read(const Json& json, T& out) {
  for (int number = 0; json.is_string(); ++number) {
    out = static_cast<T>(number);
    const std::string_view name = to_string(out);
    if (name == "unknown") break;
    if (name == json.get_ref<const std::string&>()) return true;
  }
  return false;
}

template <class Tag>
bool read(const Json& json, MajorMinor<Tag>& out) {
  if (!json.is_string()) return false;
  std::string_view text = json.get_ref<const std::string&>();
  const auto version = consume_version<MajorMinor<Tag>>(text);
  out = version.value_or(out);
  return version && text.empty();
}

bool read(const Json& json, std::vector<int>& out) {
  return json.is_array() && std::all_of(json.begin(), json.end(), [&](const Json& element) {
           return read(element, out.emplace_back());
         });
}

template <std::size_t N>
bool read(const Json& json, std::array<int, N>& out) {
  std::vector<int> list;
  if (!read(json, list) || list.size() != N) return false;
  std::copy(list.begin(), list.end(), out.begin());
  return true;
}

bool read(const Json& json, decltype(Device::attributes)& out) {
  if (!json.is_object()) return false;
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (!item->is_null() && !read(*item, out[item.key()])) return false;
  }
  return true;
}

template <class T>
bool read(const Json& json, std::optional<T>& out) {
  return read(json, out.emplace());
}

/// Reads the keys that are there. Those that a later release adds are passed over.
auto fields_from(const Json& object) {
  return [&object](const char* key, auto& field) {
    const auto found = object.find(key);
    if (found == object.end() || found->is_null() || read(*found, field)) return;
    refuse(cat("the value of \"", key, "\" is not one that cuprobe writes"));
  };
}

Machine read_machine(const Json& document) {
  int schema = 0;
  std::string kind;
  fields_from(document)("schema", schema);
  fields_from(document)("kind", kind);
  if (schema > kJsonSchema) {
    fail(ErrorCode::invalid_argument,
         cat("it has schema ", schema, ", and this cuprobe reads up to ", kJsonSchema,
             ": update cuprobe"));
  }
  const auto driver = document.find("driver");
  const auto devices = document.find("devices");
  if (schema < 1 || (kind != "devices" && kind != "doctor") || driver == document.end() ||
      !driver->contains("state") || devices == document.end() || !devices->is_array()) {
    refuse("it is not the output of `cuprobe devices --json`");
  }
  Machine machine;
  for_each_driver_field(machine.driver, fields_from(*driver));
  for (const Json& device : *devices) {
    if (!device.is_object()) refuse("one of its devices is not an object");
    for_each_device_field(machine.devices.emplace_back(), fields_from(device));
  }
  return machine;
}

/// Removes the "node7: " that pdsh and `srun --label` put before a line.
std::string_view consume_label(std::string_view& line) {
  line = trim(line);
  const std::size_t end = line.find_first_of(":\"{} \t");
  if (end == std::string_view::npos || line[end] != ':') return {};
  const std::string_view label = line.substr(0, end);
  line.remove_prefix(end + 1);
  return label;
}

/// The text of each node, in the order of first appearance: their lines come interleaved.
std::vector<std::string> texts_by_label(std::string_view text) {
  std::vector<std::string> texts;
  std::map<std::string_view, std::size_t> places;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::size_t place = places.emplace(consume_label(line), texts.size()).first->second;
    texts.resize(std::max(texts.size(), place + 1));
    texts[place].append(line) += '\n';
  }
  return texts;
}

/// Removes the first object from `text`, with whatever a shell or a scheduler printed before it.
std::string_view consume_object(std::string_view& text) {
  text.remove_prefix(std::min(text.find('{'), text.size()));
  bool in_string = false;
  for (std::size_t at = 0, depth = 0; at < text.size(); ++at) {
    if (at > limits::kSavedDocumentBytes) {
      fail(ErrorCode::over_limit,
           "one document is over " + format_bytes(limits::kSavedDocumentBytes));
    }
    if (text[at] == '"') in_string = !in_string;
    if (in_string) {
      at += text[at] == '\\' ? 1 : 0;
    } else if (text[at] == '{' || text[at] == '[') {
      if (++depth > limits::kSavedDepth) fail(ErrorCode::over_limit, "its JSON nests too deeply");
    } else if ((text[at] == '}' || text[at] == ']') && --depth == 0) {
      const std::string_view object = text.substr(0, at + 1);
      text.remove_prefix(at + 1);
      return object;
    }
  }
  if (!text.empty()) refuse("its JSON is cut short");
  return {};
}

}  // namespace

Result<std::vector<Machine>> machines_from_json(std::string_view text) {
  return guarded("", [&] {
    if (text.size() > limits::kSavedBytes) {
      fail(ErrorCode::over_limit, "it is over the limit of " + format_bytes(limits::kSavedBytes));
    }
    std::vector<Machine> machines;
    for (const std::string& node : texts_by_label(to_utf8(text))) {
      std::string_view rest = node;
      for (auto object = consume_object(rest); !object.empty(); object = consume_object(rest)) {
        try {
          machines.push_back(read_machine(Json::parse(object.begin(), object.end())));
        } catch (const Json::exception& error) {
          const std::string_view words = error.what();
          refuse(cat("it is not valid JSON:", words.substr(words.find(']') + 1, 200)));
        }
      }
    }
    if (machines.empty()) refuse("it holds no JSON: save it with `cuprobe devices --json`");
    return machines;
  });
}

}  // namespace cuprobe
