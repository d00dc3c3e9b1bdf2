// Reads the JIT's variables as the driver does, as measured on release 580.
#include "core/driver/jit_settings.hpp"

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <cuprobe/device.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/text.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

bool is_exactly_one(std::string_view value) { return value == "1"; }

bool is_one_to_atoi(std::string_view value) {
  value = trim(value);
  consume(value, "+");
  return consume_number(value) == 1;
}

/// Of two names for one switch, the first that is set decides, whatever its value.
std::optional<std::string> in_force(const VariableLookup& variable,
                                    std::initializer_list<const char*> names,
                                    bool (*is_on)(std::string_view)) {
  for (const char* name : names) {
    if (const auto value = variable(name)) {
      return is_on(*value) ? std::optional<std::string>(name) : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

JitSettings jit_settings_from(const VariableLookup& variable) {
  return {in_force(variable, {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"}, is_one_to_atoi),
          in_force(variable, {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}, is_exactly_one)};
}

std::optional<std::string> jit_cache_disabled_by() {
  constexpr std::pair<const char*, int> kSwitches[] = {{"CUDA_CACHE_DISABLE", 1},
                                                       {"CUDA_CACHE_MAXSIZE", 0}};
  for (const auto& [name, off] : kSwitches) {
    if (parse_number(environment_variable(name).value_or("")) == off) return name;
  }
  return std::nullopt;
}

JitSettings jit_settings_from_environment() { return jit_settings_from(environment_variable); }

std::optional<Platform> platform_of(const Device& device, const Driver& driver) {
  if (!device.compute_capability) return std::nullopt;
  return Platform{*device.compute_capability,
                  driver.version ? driver.version : device.driver_version, true,
                  driver.module_loading, jit_settings_from_environment()};
}

}  // namespace cuprobe
