// The calls of <cuprobe/cuprobe.h>. Each checks its arguments, and calls its twin in C++.
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <cuprobe/backend.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/cuprobe.h>
#include <cuprobe/device.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/header.h>
#include <cuprobe/header.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/json.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/process.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/saved.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/capi/answers.hpp"
#include "core/capi/call.hpp"
#include "core/capi/header.hpp"
#include "core/capi/record.hpp"
#include "core/driver/jit_settings.hpp"

using namespace cuprobe;
using namespace cuprobe::capi;

namespace {

const Machine& machine_of(const cuprobe_record* record) {
  return held_by<Machine>(record, "a machine");
}

const Device& device_of(const cuprobe_record* machine, int index) {
  for (const Device& device : machine_of(machine).devices) {
    if (device.index == index) return device;
  }
  refuse("the machine has no device " + std::to_string(index));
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

// Text for people.

cuprobe_status cuprobe_to_text(const cuprobe_record* record, char** out) {
  return produce(out, [&] {
    std::ostringstream text;
    if (const auto* machine = std::get_if<Machine>(&value_of(record))) {
      text << *machine;
    } else if (const auto* device = std::get_if<Device>(&value_of(record))) {
      text << *device;
    } else if (const auto* report = std::get_if<ReportText>(&value_of(record))) {
      text << report->text;
    } else {
      const char* kinds = "a machine, a device, an assessment or a report";
      text << held_by<DetailedAssessment>(record, kinds).assessment;
    }
    return new_string(text.str());
  });
}

cuprobe_status cuprobe_printable(const char* text, char** out) {
  return produce(out, [&] { return new_string(printable(required(text, "the text"))); });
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

cuprobe_status cuprobe_driver_version(const cuprobe_options* options, int* out) {
  return guard([&] {
    *required(out, "out") = number_of(unwrap(driver_version(or_defaults(options).probe)));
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
    DoctorOptions doctor;
    if (program != nullptr) refuse("only cuprobe_diagnose_inputs() examines a program");
    doctor.hide_uuids = (flags & CUPROBE_HIDE_UUIDS) != 0;
    const Diagnosis diagnosis = diagnose(doctor, or_defaults(options).probe);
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

cuprobe_status cuprobe_parse_gpus(const char* list, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(parse_gpus(required(list, "the list")))); });
}

cuprobe_status cuprobe_parse_drivers(const char* list, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(parse_drivers(required(list, "the list")))); });
}

// Readers of device code.

cuprobe_status cuprobe_inspect_file(const char* path, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(inspect_file(required(path, "the path")))); });
}

cuprobe_status cuprobe_inspect_buffer(const void* data, size_t size, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(inspect_buffer(data, size))); });
}

cuprobe_status cuprobe_inspect_self(cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(inspect_self())); });
}

cuprobe_status cuprobe_inspect_module(const void* address, cuprobe_record** out) {
  return produce(out, [&] { return record_of(unwrap(inspect_module(address))); });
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
