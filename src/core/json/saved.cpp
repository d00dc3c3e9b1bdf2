#include <sstream>

#include <cuprobe/json.hpp>
#include <cuprobe/text.hpp>

#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/json/fields.hpp"
#include "core/json/node_output.hpp"
#include "core/json/parser.hpp"

namespace cuprobe {
namespace {

struct FoundDocument {
  std::size_t offset = 0;
  std::string_view json;         ///< A valid object with a "schema", within the limits.
  std::optional<Failure> fault;  ///< In its place, for what is left of a damaged one.
};

struct FoundDocuments {
  std::vector<FoundDocument> documents;
  /// What is wrong with the first JSON after them. It shows no sign of being ours, so it matters
  /// only where nothing else does.
  std::optional<Failure> other_fault;
};

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kSchemaKey = "\"schema\"";
/// One of these is in any sizeable piece of a document.
constexpr std::string_view kOwnKeys[] = {
    "\"schema\":", "\"cuda_error\":", "\"compute_capability\":", "\"attributes\":"};

/// Follows the parser through one object without keeping it.
class DocumentOutline final : public Json::json_sax_t {
 public:
  bool has_schema = false;
  std::optional<Failure> fault;

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (key_counts_.size() == 1 && name == "schema") has_schema = true;
    if (++key_counts_.back() <= limits::kSavedKeys) return true;
    return stop(ErrorCode::over_limit,
                cat("an object has more than ", limits::kSavedKeys, " keys"));
  }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    // The library's line and column count from the brace, so they would mislead.
    std::string_view words = error.what();
    if (const std::size_t dash = words.find(" - "); dash != kNowhere) words.remove_prefix(dash + 3);
    constexpr std::size_t kLongestCause = 100;
    return stop(ErrorCode::damaged,
                cat("its JSON is cut short or damaged (",
                    words.substr(0, std::min(words.find(';'), kLongestCause)), ')'));
  }

 private:
  bool enter() {
    key_counts_.push_back(0);
    return key_counts_.size() <= kMaxJsonLevels ||
           stop(ErrorCode::over_limit, "its JSON nests too deeply");
  }
  bool leave() {
    key_counts_.pop_back();
    return true;
  }
  bool stop(ErrorCode code, std::string cause) {
    fault = Failure{code, std::move(cause)};
    return false;
  }

  std::vector<std::size_t> key_counts_;  ///< For each object or array that is open.
};

/// The next brace that a key follows.
std::size_t find_object(std::string_view text, std::size_t from) {
  for (std::size_t at = text.find('{', from); at != kNowhere; at = text.find('{', at + 1)) {
    const std::size_t next = text.find_first_not_of(" \t\n", at + 1);
    if (next != kNowhere && text[next] == '"') return at;
  }
  return kNowhere;
}

/// Reports the text between two whole documents, if it holds the remains of one.
void close_gap(std::string_view text, std::size_t start, std::size_t end, FoundDocuments& found) {
  const std::string_view between = text.substr(start, end - start);
  std::size_t sign = kNowhere;
  for (const std::string_view key : kOwnKeys) sign = std::min(sign, between.find(key));
  if (sign == kNowhere) return;
  const Failure headless{ErrorCode::damaged, "the start of its JSON is missing"};
  found.documents.push_back({start + sign, {}, found.other_fault.value_or(headless)});
}

FoundDocuments find_documents(const std::string& text) {
  FoundDocuments found;
  std::istringstream stream(text);
  std::size_t gap = 0;  // Where the last whole document ends.
  std::size_t next_schema = text.find(kSchemaKey);
  for (std::size_t at = find_object(text, 0); at != kNowhere; at = find_object(text, at + 1)) {
    if (next_schema < at) next_schema = text.find(kSchemaKey, at);
    // Once the gap has its fault, only a brace that may open a document is worth a parse.
    if (found.other_fault && next_schema - at > limits::kSavedDocumentBytes) continue;

    DocumentOutline outline;
    stream.clear();
    stream.seekg(static_cast<std::streamoff>(at));
    const bool strict = false;  // Other text may follow.
    Json::sax_parse(stream, &outline, Json::input_format_t::json, strict);
    if (!found.other_fault) found.other_fault = outline.fault;
    // What is not a document may have one within it.
    if (outline.fault || !outline.has_schema) continue;

    const auto end = static_cast<std::size_t>(stream.tellg());
    close_gap(text, gap, at, found);
    FoundDocument& document = found.documents.emplace_back();
    document.offset = at;
    if (end - at <= limits::kSavedDocumentBytes) {
      document.json = std::string_view(text).substr(at, end - at);
    } else {
      document.fault = Failure{ErrorCode::over_limit,
                               "its document is over " + format_bytes(limits::kSavedDocumentBytes)};
    }
    check_node_count(found.documents.size());
    gap = end;
    found.other_fault.reset();
    at = end - 1;
  }
  close_gap(text, gap, text.size(), found);
  return found;
}

// Reads saved `devices` documents back.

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

void add_nodes(const NodeOutput& output, const FoundDocuments& found,
               std::vector<SavedNode>& nodes) {
  std::size_t line = 0;
  std::size_t counted = 0;
  for (const FoundDocument& document : found.documents) {
    const std::string_view before =
        std::string_view(output.json).substr(counted, document.offset - counted);
    line += static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n'));
    counted = document.offset;
    const Result<Machine> machine = guarded("", [&] {
      if (document.fault) fail(document.fault->code, document.fault->cause);
      return read_machine(parse_json(document.json));
    });
    nodes.push_back({output.name, output.lines[line], std::nullopt, std::nullopt});
    if (machine) {
      nodes.back().machine = *machine;
    } else {
      nodes.back().error = machine.error();
    }
  }
  check_node_count(nodes.size());
}

enum class Silent { report, pass_over };

SavedMachines read_nodes(std::string_view text, Silent silent) {
  if (text.size() > limits::kSavedBytes) {
    fail(ErrorCode::over_limit, "it is over the limit of " + format_bytes(limits::kSavedBytes));
  }
  const GatheredOutput gathered = split_by_node(to_utf8(text));
  SavedMachines saved{{}, gathered.rest.other_lines, gathered.rest.first_other_line};
  std::optional<Failure> other_fault;
  for (const NodeOutput& output : gathered.outputs) {
    const FoundDocuments found = find_documents(output.json);
    add_nodes(output, found, saved.nodes);
    if (!other_fault) other_fault = found.other_fault;
  }
  const std::vector<SavedNode>& quiet = gathered.rest.nodes;
  if (silent == Silent::report) saved.nodes.insert(saved.nodes.end(), quiet.begin(), quiet.end());
  if (saved.nodes.empty()) {
    if (other_fault) fail(other_fault->code, other_fault->cause);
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
