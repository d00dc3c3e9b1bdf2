#include <cstdlib>
#include <sstream>
#include <variant>

#include <cuprobe/header.hpp>
#include <cuprobe/json.hpp>
#include <cuprobe/text.hpp>

#include "core/capi/call.hpp"
#include "core/json/parser.hpp"

using namespace cuprobe;
using namespace cuprobe::capi;

using Held = std::variant<std::monostate, Machine, Device, Binary, DetailedAssessment,
                          std::vector<Machine>, std::vector<Binary>>;

/// JSON to be read by key, and the value behind it for later calls.
struct cuprobe_record {  // NOLINT(readability-identifier-naming): a C name.
  std::string text;
  Json json;
  Held value;
};

namespace {

cuprobe_record* new_record(std::string json, Held value = {}) {
  if (nests_too_deeply(json)) refuse("the text nests too deeply", CUPROBE_OVER_LIMIT);
  Json parsed = parse_json(json);
  if (!parsed.is_object()) refuse("the text is not a JSON object", CUPROBE_DAMAGED);
  return new cuprobe_record{std::move(json), std::move(parsed), std::move(value)};
}

const Held& value_of(const cuprobe_record* record) { return required(record, "the record")->value; }

/// The record of anything that has a to_json().
template <class T>
cuprobe_record* record_of(T value) {
  std::string json = to_json(value);
  if constexpr (std::is_assignable_v<Held&, T>) {
    return new_record(std::move(json), std::move(value));
  } else {
    return new_record(std::move(json));
  }
}

template <class T>
const T& held_by(const cuprobe_record* record, const char* kind) {
  const T* value = std::get_if<T>(&value_of(record));
  if (value == nullptr) refuse(std::string("the record is not ") + kind);
  return *value;
}

const Machine& machine_of(const cuprobe_record* record) {
  return held_by<Machine>(record, "a machine");
}

const Device& device_of(const cuprobe_record* machine, int index) {
  for (const Device& device : machine_of(machine).devices) {
    if (device.index == index) return device;
  }
  refuse("the machine has no device " + std::to_string(index));
}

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

InspectOptions depth_of(unsigned flags) {
  refuse_flags_beyond(CUPROBE_DECODE_ALL, flags);
  return {flags != 0};
}

Platform named_platform(const char* gpu, const char* driver) {
  Platform platform;
  platform.gpu = unwrap(parse_gpu(required(gpu, "the GPU"))).capability;
  if (driver != nullptr) platform.driver = unwrap(parse_driver(driver));
  platform.jit = jit_settings_from_environment();
  return platform;
}

Platform probed_platform(const cuprobe_record* machine, int index) {
  const auto platform = platform_of(device_of(machine, index), machine_of(machine).driver);
  if (!platform) refuse("the device's capability is not known", CUPROBE_NOT_KNOWN);
  return *platform;
}

cuprobe_record* assessment_of(const cuprobe_record* binary, const Platform& platform,
                              unsigned policy) {
  DetailedAssessment detail = assess_units(binary_of(binary), platform, policy_of(policy));
  std::string json = to_json(detail.assessment);
  return new_record(std::move(json), std::move(detail));
}

}  // namespace

const Binary& capi::binary_of(const cuprobe_record* record) {
  return held_by<Binary>(record, "a binary");
}

cuprobe_status cuprobe_record_from_json(const char* json, cuprobe_record** out) {
  return produce(out, [&] { return new_record(required(json, "the text")); });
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

// Options.

cuprobe_status cuprobe_options_set_timeout_ms(cuprobe_options* options, int64_t timeout_ms) {
  return guard([&] {
    if (timeout_ms <= 0) refuse("the timeout must be positive");
    required(options, "options")->probe.timeout = std::chrono::milliseconds(timeout_ms);
  });
}

cuprobe_status cuprobe_options_set_try_contexts(cuprobe_options* options, int on) {
  return guard([&] { required(options, "options")->isolated.try_contexts = on != 0; });
}

cuprobe_status cuprobe_options_set_root(cuprobe_options* options, const char* folder) {
  return guard([&] { required(options, "options")->root = required(folder, "the folder"); });
}

// Text for people.

cuprobe_status cuprobe_to_text(const cuprobe_record* record, char** out) {
  return produce(out, [&] {
    std::ostringstream text;
    if (const auto* machine = std::get_if<Machine>(&value_of(record))) {
      text << *machine;
    } else if (const auto* device = std::get_if<Device>(&value_of(record))) {
      text << *device;
    } else {
      const char* kinds = "a machine, a device or an assessment";
      text << held_by<DetailedAssessment>(record, kinds).assessment;
    }
    return new_string(text.str());
  });
}

cuprobe_status cuprobe_to_table(const cuprobe_record* device, char** out) {
  return produce(out, [&] { return new_string(to_table(held_by<Device>(device, "a device"))); });
}

cuprobe_status cuprobe_printable(const char* text, char** out) {
  return produce(out, [&] { return new_string(printable(required(text, "the text"))); });
}

cuprobe_status cuprobe_demangle(const char* name, char** out) {
  return produce(out, [&] { return new_string(demangle(required(name, "the name"))); });
}

cuprobe_status cuprobe_format_bytes(uint64_t bytes, char** out) {
  return produce(out, [&] { return new_string(format_bytes(bytes)); });
}

// Drivers and GPUs.

cuprobe_status cuprobe_probe(const cuprobe_options* options, cuprobe_record** out) {
  return produce(out, [&] { return record_of(probe(or_defaults(options).probe)); });
}

cuprobe_status cuprobe_probe_isolated(const cuprobe_options* options, cuprobe_record** out) {
  return produce(out, [&] {
    const cuprobe_options chosen = or_defaults(options);
    const IsolatedProbe probed = probe_isolated(chosen.probe, chosen.isolated);
    if (!chosen.isolated.try_contexts) return record_of(probed.machine);
    return new_record(to_json(probed), probed.machine);
  });
}

cuprobe_status cuprobe_query_device(int index, const cuprobe_options* options,
                                    cuprobe_record** out) {
  return produce(
      out, [&] { return record_of(unwrap(query_device(index, or_defaults(options).probe))); });
}

cuprobe_status cuprobe_current_device(const cuprobe_options* options, cuprobe_record** out) {
  return produce(out,
                 [&] { return record_of(unwrap(current_device(or_defaults(options).probe))); });
}

cuprobe_status cuprobe_get_device(const cuprobe_record* machine, int index, cuprobe_record** out) {
  return produce(out, [&] { return record_of(device_of(machine, index)); });
}

cuprobe_status cuprobe_driver_version(const cuprobe_options* options, int* out) {
  return guard([&] {
    const CudaVersion version = unwrap(driver_version(or_defaults(options).probe));
    *required(out, "out") = version.major * 1000 + version.minor * 10;
  });
}

cuprobe_status cuprobe_driver_release(const cuprobe_record* machine, char** out) {
  return produce(out, [&] {
    const auto release = installed_release(machine_of(machine).driver);
    if (!release) refuse("the driver's release is not known", CUPROBE_NOT_KNOWN);
    return new_string(*release);
  });
}

cuprobe_status cuprobe_is_cuda_initialised(const cuprobe_options* options, int* out) {
  return guard([&] { *required(out, "out") = is_cuda_initialised(or_defaults(options).probe); });
}

cuprobe_status cuprobe_diagnose(const char* program, unsigned flags, const cuprobe_options* options,
                                cuprobe_record** out) {
  return produce(out, [&] {
    refuse_flags_beyond(CUPROBE_HIDE_UUIDS, flags);
    const cuprobe_options chosen = or_defaults(options);
    const Diagnosis diagnosis =
        diagnose({program != nullptr ? program : "", chosen.root, flags != 0}, chosen.probe);
    return new_record(to_json(diagnosis), diagnosis.machine);
  });
}

cuprobe_status cuprobe_read_saved_machines(const char* text, size_t size, cuprobe_record** out) {
  return produce(out, [&] {
    const SavedMachines saved = unwrap(read_saved_machines({required(text, "the text"), size}));
    std::vector<Machine> machines;
    for (const SavedNode& node : saved.nodes) {
      if (node.machine) machines.push_back(*node.machine);
    }
    return new_record(to_json(saved), std::move(machines));
  });
}

cuprobe_status cuprobe_known_gpus(cuprobe_record** out) {
  return produce(out, [] { return record_of(known_architectures()); });
}

cuprobe_status cuprobe_parse_gpus(const char* list, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(parse_gpus(required(list, "the list")))); });
}

cuprobe_status cuprobe_parse_drivers(const char* list, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(parse_drivers(required(list, "the list")))); });
}

cuprobe_status cuprobe_jit_settings(cuprobe_record** out) {
  return produce(out, [] { return record_of(jit_settings_from_environment()); });
}

// Readers of device code.

cuprobe_status cuprobe_inspect_file(const char* path, cuprobe_record** out) {
  return cuprobe_inspect_file_with(path, 0, out);
}

cuprobe_status cuprobe_inspect_buffer(const void* data, size_t size, cuprobe_record** out) {
  return cuprobe_inspect_buffer_with(data, size, "buffer", 0, out);
}

cuprobe_status cuprobe_inspect_self(cuprobe_record** out) {
  return cuprobe_inspect_self_with(0, out);
}

cuprobe_status cuprobe_inspect_module(const void* address, cuprobe_record** out) {
  return cuprobe_inspect_module_with(address, 0, out);
}

cuprobe_status cuprobe_inspect_file_with(const char* path, unsigned flags, cuprobe_record** out) {
  return produce(out, [&] {
    return record_of(unwrap(inspect_file(required(path, "the path"), depth_of(flags))));
  });
}

cuprobe_status cuprobe_inspect_buffer_with(const void* data, size_t size, const char* name,
                                           unsigned flags, cuprobe_record** out) {
  return produce(out, [&] {
    return record_of(
        unwrap(inspect_buffer(data, size, required(name, "the name"), depth_of(flags))));
  });
}

cuprobe_status cuprobe_inspect_self_with(unsigned flags, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(inspect_self(depth_of(flags)))); });
}

cuprobe_status cuprobe_inspect_module_with(const void* address, unsigned flags,
                                           cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(inspect_module(address, depth_of(flags)))); });
}

cuprobe_status cuprobe_inspect_stream(cuprobe_stream_reader read, void* user_data, const char* name,
                                      unsigned flags, cuprobe_record** out) {
  return produce(out, [&] {
    required(read, "the reader");
    const auto forward = [&](char* buffer, size_t size) { return read(buffer, size, user_data); };
    return record_of(unwrap(inspect_stream(forward, required(name, "the name"), depth_of(flags))));
  });
}

cuprobe_status cuprobe_inspect_process(int pid, unsigned flags, cuprobe_record** out) {
  return produce(out, [&] {
    std::vector<Result<Binary>> modules = unwrap(inspect_process(pid, depth_of(flags)));
    std::string json = to_json(modules);
    std::vector<Binary> binaries;
    for (Result<Binary>& module : modules) {
      if (module) binaries.push_back(std::move(*module));
    }
    return new_record(std::move(json), std::move(binaries));
  });
}

cuprobe_status cuprobe_identify(const void* head, size_t size, const char** out) {
  return produce(out, [&] {
    return to_string(identify({static_cast<const char*>(required(head, "the buffer")), size}));
  });
}

cuprobe_status cuprobe_find_dependencies(const char* path, cuprobe_record** out) {
  return produce(out,
                 [&] { return record_of(unwrap(find_dependencies(required(path, "the path")))); });
}

// Whether code runs.

cuprobe_status cuprobe_assess(const cuprobe_record* binary, const char* gpu, const char* driver,
                              unsigned policy, cuprobe_record** out) {
  return produce(out, [&] { return assessment_of(binary, named_platform(gpu, driver), policy); });
}

cuprobe_status cuprobe_assess_device(const cuprobe_record* binary, const cuprobe_record* machine,
                                     int index, unsigned policy, cuprobe_record** out) {
  return produce(out,
                 [&] { return assessment_of(binary, probed_platform(machine, index), policy); });
}

cuprobe_status cuprobe_assess_process(int pid, const cuprobe_record* machine, int index,
                                      unsigned policy, cuprobe_record** out) {
  return produce(out, [&] {
    return record_of(
        unwrap(assess_process(probed_platform(machine, index), pid, policy_of(policy))));
  });
}

cuprobe_status cuprobe_ask_driver(const cuprobe_record* binary, const cuprobe_record* machine,
                                  int index, unsigned policy, const cuprobe_options* options,
                                  cuprobe_record** out) {
  return produce(out, [&] {
    return record_of(unwrap(ask_driver(binary_of(binary), device_of(machine, index),
                                       policy_of(policy), or_defaults(options).probe)));
  });
}

cuprobe_status cuprobe_choose_backend(const char* const* paths, size_t count, unsigned policy,
                                      const cuprobe_options* options, cuprobe_record** out) {
  return produce(out, [&] {
    std::vector<std::string> candidates;
    for (size_t i = 0; i < count; ++i) {
      candidates.emplace_back(required(required(paths, "the list")[i], "a path"));
    }
    const BackendSelection selection =
        choose_backend_among(candidates, or_defaults(options).probe, policy_of(policy));
    return new_record(to_json(selection), selection.machine);
  });
}

cuprobe_status cuprobe_header_line_for(const cuprobe_record* binary, const cuprobe_record* machine,
                                       int index, char** out) {
  return produce(out, [&] {
    const Machine& given = machine_of(machine);
    return new_string(binary != nullptr ? header_line(binary_of(binary), given, index)
                                        : header_line(given, index));
  });
}

cuprobe_status cuprobe_runs_natively_on(const cuprobe_record* machine, int index, int* out) {
  return guard([&] { *required(out, "out") = runs_natively(machine_of(machine), index); });
}
