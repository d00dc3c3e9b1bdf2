// How the driver reads its JIT variables, as measured on release 580.
#include <cuprobe/verdict.hpp>

#include "platform/files.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

/// The first name that is set decides, and its value is read as atoi reads it.
std::optional<std::string> forcing_variable() {
  for (const char* name : {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"}) {
    const auto value = environment_variable(name);
    if (!value) continue;
    std::string_view digits = trim(*value);
    consume(digits, "+");
    return consume_number(digits) == 1 ? std::optional<std::string>(name) : std::nullopt;
  }
  return std::nullopt;
}

/// Only "1" counts, and a "0" in either name overrides it.
std::optional<std::string> disabling_variable() {
  std::optional<std::string> found;
  for (const char* name : {"CUDA_DISABLE_JIT", "CUDA_DISABLE_PTX_JIT"}) {
    const auto value = environment_variable(name);
    if (value == "0") return std::nullopt;
    if (value == "1") found = name;
  }
  return found;
}

}  // namespace

JitSettings jit_settings_from_environment() { return {forcing_variable(), disabling_variable()}; }

std::optional<Platform> platform_of(const Device& device, const Driver& driver) {
  if (!device.compute_capability) return std::nullopt;
  return Platform{*device.compute_capability,
                  driver.version ? driver.version : device.driver_version, true,
                  driver.module_loading, jit_settings_from_environment()};
}

}  // namespace cuprobe
