// The C API, on the public C++ API alone.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <variant>

#include <cuprobe/cuprobe.h>
#include <cuprobe/cuprobe.hpp>

#include "support/json.hpp"

namespace {

using cuprobe::Json;

/// Thrown within a call, and turned into its status by guard().
struct Refusal {
  cuprobe_status status;
  std::string message;
};

struct Options : cuprobe::ProbeOptions {
  // The default would name this library's runtime, not the caller's.
  Options() : ProbeOptions{"", cuprobe::kDefaultTimeout, nullptr} {}
};

struct Record {
  std::string text;
  Json json;
  std::variant<std::monostate, cuprobe::Machine, cuprobe::Binary> value;  // For later calls.
};

// A fixed buffer, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_error;

cuprobe_status report(cuprobe_status status, const char* message) {
  (void)std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

template <class Work>
cuprobe_status guard(Work work) {
  try {
    work();
    return CUPROBE_OK;
  } catch (const Refusal& refusal) {
    return report(refusal.status, refusal.message.c_str());
  } catch (const std::exception& error) {
    return report(CUPROBE_UNAVAILABLE, error.what());
  }
}

[[noreturn]] void refuse(std::string message, cuprobe_status status = CUPROBE_INVALID_ARGUMENT) {
  throw Refusal{status, std::move(message)};
}

template <class T>
T* required(T* argument, const char* name) {
  if (argument == nullptr) refuse(std::string(name) + " is NULL");
  return argument;
}

template <class T>
T unwrap(cuprobe::Result<T> result) {
  if (result) return std::move(*result);
  static_assert(static_cast<int>(cuprobe::ErrorCode::unavailable) + 1 == CUPROBE_UNAVAILABLE);
  refuse(to_string(result.error()),
         static_cast<cuprobe_status>(static_cast<int>(result.error().code) + 1));
}

/// Stores what `make` returns, and null where it fails.
template <class T, class Make>
cuprobe_status produce(T** out, Make make) {
  return guard([&] {
    *required(out, "out") = nullptr;
    *out = make();
  });
}

template <class Make>
cuprobe_status produce_record(cuprobe_record** out, Make make) {
  return produce(out, [&] {
    auto value = make();
    auto record = std::make_unique<Record>();
    record->text = cuprobe::to_json(value);
    record->json = Json::parse(record->text);
    if constexpr (std::is_assignable_v<decltype(record->value), decltype(value)>) {
      record->value = std::move(value);
    }
    return reinterpret_cast<cuprobe_record*>(record.release());
  });
}

const Record& record_of(const cuprobe_record* handle) {
  return *reinterpret_cast<const Record*>(required(handle, "the record"));
}

template <class T>
const T& held_by(const cuprobe_record* handle, const char* kind) {
  const T* value = std::get_if<T>(&record_of(handle).value);
  if (value == nullptr) refuse(std::string("the record is not ") + kind);
  return *value;
}

const cuprobe::Binary& binary_of(const cuprobe_record* handle) {
  return held_by<cuprobe::Binary>(handle, "a binary");
}

Options& options_of(cuprobe_options* handle) {
  return *reinterpret_cast<Options*>(required(handle, "options"));
}

Options or_defaults(const cuprobe_options* handle) {
  return handle != nullptr ? *reinterpret_cast<const Options*>(handle) : Options();
}

const Json* child_of(const Json& parent, const std::string& name) {
  if (const auto found = parent.find(name); found != parent.end()) return &*found;
  const bool is_index = !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
  const std::size_t index = std::strtoul(name.c_str(), nullptr, 10);
  return parent.is_array() && is_index && index < parent.size() ? &parent[index] : nullptr;
}

template <class IsRightType>
const Json& look_up(const cuprobe_record* record, const char* key, IsRightType is_right_type) {
  const Json* value = &record_of(record).json;
  const std::string path = required(key, "the key");
  const std::string quoted = '"' + cuprobe::printable(path) + '"';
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

cuprobe::Policy policy_of(unsigned flags) {
  if (flags >= 2 * CUPROBE_ALLOW_PARTIAL) refuse("the policy has a flag that this version lacks");
  return {(flags & CUPROBE_REQUIRE_NATIVE) != 0, (flags & CUPROBE_REQUIRE_COMPLETE) != 0,
          (flags & CUPROBE_ALLOW_PARTIAL) != 0};
}

}  // namespace

const char* cuprobe_library_version() { return cuprobe::library_version(); }

const char* cuprobe_last_error() { return last_error.data(); }

cuprobe_status cuprobe_options_new(cuprobe_options** out) {
  return produce(out, [] { return reinterpret_cast<cuprobe_options*>(new Options); });
}

void cuprobe_options_free(cuprobe_options* options) { delete reinterpret_cast<Options*>(options); }

cuprobe_status cuprobe_options_set_driver_path(cuprobe_options* options, const char* path) {
  return guard([&] { options_of(options).driver_path = required(path, "the path"); });
}

cuprobe_status cuprobe_options_set_timeout_ms(cuprobe_options* options, int64_t timeout_ms) {
  return guard([&] {
    if (timeout_ms <= 0) refuse("the timeout must be positive");
    options_of(options).timeout = std::chrono::milliseconds(timeout_ms);
  });
}

cuprobe_status cuprobe_options_set_runtime(cuprobe_options* options,
                                           cuprobe_runtime_query runtime) {
  return guard([&] { options_of(options).runtime = runtime; });
}

void cuprobe_record_free(cuprobe_record* record) { delete reinterpret_cast<Record*>(record); }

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
  return produce(out, [&] { return record_of(record).text.c_str(); });
}

cuprobe_status cuprobe_probe(const cuprobe_options* options, cuprobe_record** out) {
  return produce_record(out, [&] { return cuprobe::probe(or_defaults(options)); });
}

cuprobe_status cuprobe_probe_isolated(const cuprobe_options* options, cuprobe_record** out) {
  return produce_record(out, [&] { return cuprobe::probe_isolated(or_defaults(options)); });
}

cuprobe_status cuprobe_query_device(int index, const cuprobe_options* options,
                                    cuprobe_record** out) {
  return produce_record(out,
                        [&] { return unwrap(cuprobe::query_device(index, or_defaults(options))); });
}

cuprobe_status cuprobe_current_device(const cuprobe_options* options, cuprobe_record** out) {
  return produce_record(out, [&] { return unwrap(cuprobe::current_device(or_defaults(options))); });
}

cuprobe_status cuprobe_inspect_file(const char* path, cuprobe_record** out) {
  return produce_record(out,
                        [&] { return unwrap(cuprobe::inspect_file(required(path, "the path"))); });
}

cuprobe_status cuprobe_inspect_buffer(const void* data, size_t size, cuprobe_record** out) {
  return produce_record(out, [&] { return unwrap(cuprobe::inspect_buffer(data, size)); });
}

cuprobe_status cuprobe_inspect_self(cuprobe_record** out) {
  return produce_record(out, [] { return unwrap(cuprobe::inspect_self()); });
}

cuprobe_status cuprobe_inspect_module(const void* address, cuprobe_record** out) {
  return produce_record(out, [&] { return unwrap(cuprobe::inspect_module(address)); });
}

cuprobe_status cuprobe_assess(const cuprobe_record* binary, const char* gpu, const char* driver,
                              unsigned policy, cuprobe_record** out) {
  return produce_record(out, [&] {
    cuprobe::Platform platform;
    platform.gpu = unwrap(cuprobe::parse_gpu(required(gpu, "the GPU"))).capability;
    if (driver != nullptr) platform.driver = unwrap(cuprobe::parse_driver(driver));
    platform.jit = cuprobe::jit_settings_from_environment();
    return cuprobe::assess(binary_of(binary), platform, policy_of(policy));
  });
}

cuprobe_status cuprobe_assess_device(const cuprobe_record* binary, const cuprobe_record* machine,
                                     int index, unsigned policy, cuprobe_record** out) {
  return produce_record(out, [&] {
    const auto& probed = held_by<cuprobe::Machine>(machine, "a machine");
    for (const cuprobe::Device& device : probed.devices) {
      if (device.index != index) continue;
      const auto platform = cuprobe::platform_of(device, probed.driver);
      if (!platform) refuse("the device's capability is not known", CUPROBE_NOT_KNOWN);
      return cuprobe::assess(binary_of(binary), *platform, policy_of(policy));
    }
    refuse("the machine has no device " + std::to_string(index));
  });
}

cuprobe_status cuprobe_header_line(const cuprobe_record* binary, const cuprobe_options* options,
                                   char** out) {
  return produce(out, [&] {
    const std::string line = cuprobe::header_line(
        binary != nullptr ? binary_of(binary) : cuprobe::inspect_self(), or_defaults(options));
    char* copy = ::strdup(line.c_str());
    if (copy == nullptr) throw std::bad_alloc();
    return copy;
  });
}

void cuprobe_string_free(char* text) { std::free(text); }

cuprobe_status cuprobe_set_log_callback(cuprobe_log_callback callback, void* user_data,
                                        cuprobe_log_level level) {
  return guard([&] {
    if (callback == nullptr) return cuprobe::set_log_callback({});
    if (static_cast<unsigned>(level) > CUPROBE_LOG_OFF) refuse("there is no such log level");
    const auto forward = [=](cuprobe::LogLevel of_line, std::string_view message) {
      callback(static_cast<cuprobe_log_level>(of_line), std::string(message).c_str(), user_data);
    };
    cuprobe::set_log_callback(forward, static_cast<cuprobe::LogLevel>(level));
  });
}
