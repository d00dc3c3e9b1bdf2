// What every test file includes.
#pragma once

#include <doctest/doctest.h>

#include <stdexcept>
#include <string>

#include <cuprobe/cuprobe.hpp>

#include "core/base/demangle.hpp"
#include "core/binary/summary.hpp"
#include "core/compat/assess.hpp"
#include "core/driver/device_table.hpp"
#include "core/driver/jit_settings.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/releases.hpp"
#include "helpers/builder.hpp"
#include "helpers/fake_machine.hpp"
#include "helpers/files.hpp"

/// Shows both texts where it fails.
#define CHECK_HAS(text, part) \
  CHECK(doctest::String(std::string(text).c_str()) == doctest::Contains(part))

namespace cuprobe::test {

/// The value, or a failed test that gives the error.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(to_string(result.error()));
  return *std::move(result);
}

/// The error, or a failed test.
template <class T>
Error error_of(const Result<T>& result) {
  if (result) throw std::runtime_error("the call succeeded");
  return result.error();
}

inline Result<Binary> inspect(const std::string& bytes, const InspectOptions& options = {}) {
  return inspect_buffer(bytes.data(), bytes.size(), "buffer", options);
}

/// "sm_80 sm_90", as the fixture tables spell a list.
template <class List>
std::string spelled(const List& items) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : " ") + to_string(item);
  return text;
}

inline Platform platform(const std::string& gpu, const std::string& driver = "") {
  Platform result;
  result.gpu = must(parse_gpu(gpu)).capability;
  if (!driver.empty()) result.driver = must(parse_driver(driver));
  return result;
}

inline std::string verdict(const Assessment& assessment) { return to_string(assessment.verdict); }

}  // namespace cuprobe::test
