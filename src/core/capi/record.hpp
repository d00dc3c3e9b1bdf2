// The result of a call of the C API: JSON to be read by key, and the value that later calls take.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/cuprobe.h>
#include <cuprobe/device.hpp>
#include <cuprobe/header.h>
#include <cuprobe/machine.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/capi/answers.hpp"
#include "core/capi/call.hpp"

namespace cuprobe::capi {

/// What a command prints for a report.
struct ReportText {
  std::string text;
};

using RecordValue = std::variant<std::monostate, ReportText, Machine, Device, Binary,
                                 DetailedAssessment, std::vector<Machine>, std::vector<Binary>>;

/// `json` must be an object. The caller owns the record.
cuprobe_record* new_record(std::string json, RecordValue value = {});

const RecordValue& value_of(const cuprobe_record* record);

/// The record of anything that has a to_json().
template <class T>
cuprobe_record* record_of(T value) {
  std::string json = to_json(value);
  if constexpr (std::is_assignable_v<RecordValue&, T>) {
    return new_record(std::move(json), std::move(value));
  } else {
    return new_record(std::move(json));
  }
}

/// The value behind a record. `kind` says what it should be, for the error: "a machine".
template <class T>
const T& held_by(const cuprobe_record* record, const char* kind) {
  const T* value = std::get_if<T>(&value_of(record));
  if (value == nullptr) refuse(std::string("the record is not ") + kind);
  return *value;
}

inline Policy policy_of(unsigned flags) {
  refuse_flags_beyond(CUPROBE_REQUIRE_NATIVE | CUPROBE_REQUIRE_COMPLETE | CUPROBE_ALLOW_PARTIAL,
                      flags);
  return {(flags & CUPROBE_REQUIRE_NATIVE) != 0, (flags & CUPROBE_REQUIRE_COMPLETE) != 0,
          (flags & CUPROBE_ALLOW_PARTIAL) != 0};
}

}  // namespace cuprobe::capi
