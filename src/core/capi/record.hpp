// A cuprobe_record: JSON to be read by key, and the value behind it for later calls.
#pragma once

#include <variant>

#include <cuprobe/json.hpp>

#include "core/capi/call.hpp"

namespace cuprobe::capi {

using Held = std::variant<std::monostate, Machine, Device, Binary, DetailedAssessment,
                          std::vector<Machine>, std::vector<Binary>>;

cuprobe_record* new_record(std::string json, Held value = {});
const Held& value_of(const cuprobe_record* record);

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

inline const Machine& machine_of(const cuprobe_record* record) {
  return held_by<Machine>(record, "a machine");
}

inline const Device& device_of(const cuprobe_record* machine, int index) {
  for (const Device& device : machine_of(machine).devices) {
    if (device.index == index) return device;
  }
  refuse("the machine has no device " + std::to_string(index));
}

}  // namespace cuprobe::capi
