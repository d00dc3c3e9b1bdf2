// Reads saved `devices` documents back into machines.

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <cuprobe/device.hpp>
#include <cuprobe/flag.hpp>
#include <cuprobe/json.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/saved.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/version.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/json/fields.hpp"
#include "core/json/find_documents.hpp"
#include "core/json/node_output.hpp"
#include "core/json/parser.hpp"
#include "core/json/writer.hpp"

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
  if (!json.is_number()) return false;
  const auto number = json.get<double>();
  const auto highest = static_cast<double>(std::numeric_limits<T>::max());
  if (number < std::numeric_limits<T>::lowest() || number >= highest + 1) return false;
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

bool read(const Json& json, Flag& out) {
  if (json.is_boolean()) out = json.get<bool>();
  return json.is_boolean();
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

Machine read_machine(const FoundDocument& document) {
  if (document.fault != nullptr) refuse(document.fault);
  if (document.json.size() > limits::kSavedDocumentBytes) {
    fail(ErrorCode::over_limit,
         "its document is over " + format_bytes(limits::kSavedDocumentBytes));
  }
  if (nests_too_deeply(document.json)) fail(ErrorCode::over_limit, "its JSON nests too deeply");
  const Json parsed = parse_json(document.json);
  if (parsed.is_null()) refuse("its JSON is cut short or damaged");
  return read_machine(parsed);
}

void add_nodes(const NodeOutput& output, std::vector<SavedNode>& nodes) {
  std::size_t line = 0;
  std::size_t counted = 0;
  for (const FoundDocument& document : find_documents(output.json)) {
    const std::string_view before =
        std::string_view(output.json).substr(counted, document.offset - counted);
    line += static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n'));
    counted = document.offset;
    SavedNode& node = nodes.emplace_back();
    node.name = output.name;
    node.line = output.lines[line];
    node.error = failure_of([&] { node.machine = read_machine(document); });
  }
  check_node_count(nodes.size());
}

SavedNode failed_node(const SilentNode& silent) {
  const std::string cause = cat("it printed no JSON, only \"", silent.last_words, '"');
  return {silent.name, silent.line, std::nullopt, Error{ErrorCode::unavailable, "", cause}};
}

enum class Silent { report, pass_over };

SavedMachines read_nodes(std::string_view text, Silent silent) {
  if (text.size() > limits::kSavedBytes) {
    fail(ErrorCode::over_limit, "it is over the limit of " + format_bytes(limits::kSavedBytes));
  }
  const GatheredOutput gathered = split_by_node(to_utf8(text));
  SavedMachines saved{{}, gathered.other_lines, gathered.first_other_line};
  for (const NodeOutput& output : gathered.outputs) add_nodes(output, saved.nodes);
  if (silent == Silent::report) {
    for (const SilentNode& node : gathered.silent_nodes) saved.nodes.push_back(failed_node(node));
  }
  if (saved.nodes.empty()) {
    refuse("it holds no JSON of cuprobe's: save it with `cuprobe devices --json`");
  }
  std::stable_sort(saved.nodes.begin(), saved.nodes.end(),
                   [](const SavedNode& a, const SavedNode& b) { return a.line < b.line; });
  return saved;
}

}  // namespace

Result<SavedMachines> read_saved_machines(std::string_view text) {
  return guarded("", [&] { return read_nodes(text, Silent::report); });
}

Result<std::vector<Machine>> machines_from_json(std::string_view text) {
  return guarded("", [&] {
    std::vector<Machine> machines;
    SavedMachines saved = read_nodes(text, Silent::pass_over);
    for (SavedNode& node : saved.nodes) {
      if (node.error) fail(node.error->code, node.error->cause);
      machines.push_back(std::move(*node.machine));
    }
    return machines;
  });
}

}  // namespace cuprobe
