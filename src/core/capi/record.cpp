// The calls of the C API that read a record.
#include "core/capi/record.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/header.h>
#include <cuprobe/machine.hpp>
#include <cuprobe/text.hpp>

#include "core/capi/answers.hpp"
#include "core/capi/call.hpp"
#include "core/capi/header.hpp"
#include "core/json/parser.hpp"

using namespace cuprobe;
using namespace cuprobe::capi;

struct cuprobe_record {  // NOLINT(readability-identifier-naming): a C name.
  std::string text;
  Json json;
  RecordValue value;
};

namespace {

const Json* child_of(const Json& parent, const std::string& name) {
  if (const auto found = parent.find(name); found != parent.end()) return &*found;
  const bool is_index = !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
  const std::size_t index = std::strtoull(name.c_str(), nullptr, 10);
  return parent.is_array() && is_index && index < parent.size() ? &parent[index] : nullptr;
}

template <class IsRightType>
const Json& look_up(const cuprobe_record* record, const char* key, IsRightType is_right_type) {
  const Json* value = &required(record, "the record")->json;
  const std::string path = required(key, "the key");
  const std::string quoted = '"' + printable(path) + '"';
  for (std::size_t start = 0; start <= path.size() && !value->is_null();) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    value = child_of(*value, path.substr(start, end - start));
    if (value == nullptr) refuse("the record has no key " + quoted);
    start = end + 1;
  }
  if (value->is_null()) refuse(quoted + " is not known", CUPROBE_NOT_KNOWN);
  if (!is_right_type(*value)) refuse(quoted + " is of another type: " + value->type_name());
  return *value;
}

template <class T>
cuprobe_record* element_of(const std::vector<T>& list, std::size_t index) {
  if (index >= list.size()) refuse("the record has no element " + std::to_string(index));
  return record_of(list[index]);
}

}  // namespace

cuprobe_record* capi::new_record(std::string json, RecordValue value) {
  Json parsed = Json::parse(json);
  return new cuprobe_record{std::move(json), std::move(parsed), std::move(value)};
}

const RecordValue& capi::value_of(const cuprobe_record* record) {
  return required(record, "the record")->value;
}

const Binary& capi::binary_of(const cuprobe_record* record) {
  return held_by<Binary>(record, "a binary");
}

void cuprobe_record_free(cuprobe_record* record) { delete record; }

cuprobe_status cuprobe_get_int(const cuprobe_record* record, const char* key, int64_t* out) {
  return guard([&] {
    const Json& value =
        look_up(record, key, [](const Json& v) { return v.is_number_integer() || v.is_boolean(); });
    *required(out, "out") = value.is_boolean() ? int64_t{value.get<bool>()} : value.get<int64_t>();
  });
}

cuprobe_status cuprobe_get_double(const cuprobe_record* record, const char* key, double* out) {
  return guard([&] {
    *required(out, "out") = look_up(record, key, std::mem_fn(&Json::is_number)).get<double>();
  });
}

cuprobe_status cuprobe_get_string(const cuprobe_record* record, const char* key, const char** out) {
  return produce(out, [&] {
    return look_up(record, key, std::mem_fn(&Json::is_string))
        .get_ref<const std::string&>()
        .c_str();
  });
}

cuprobe_status cuprobe_get_count(const cuprobe_record* record, const char* key, size_t* out) {
  return guard(
      [&] { *required(out, "out") = look_up(record, key, std::mem_fn(&Json::is_array)).size(); });
}

cuprobe_status cuprobe_to_json(const cuprobe_record* record, const char** out) {
  return produce(out, [&] { return required(record, "the record")->text.c_str(); });
}

cuprobe_status cuprobe_get_element(const cuprobe_record* list, size_t index, cuprobe_record** out) {
  return produce(out, [&] {
    if (const auto* machines = std::get_if<std::vector<Machine>>(&value_of(list))) {
      return element_of(*machines, index);
    }
    return element_of(held_by<std::vector<Binary>>(list, "a list of machines or binaries"), index);
  });
}

cuprobe_status cuprobe_get_details(const cuprobe_record* record, cuprobe_record** out) {
  return produce(out, [&] {
    if (const auto* binary = std::get_if<Binary>(&value_of(record))) {
      return new_record(contents_to_json(*binary));
    }
    return record_of(held_by<DetailedAssessment>(record, "a binary or an assessment"));
  });
}
