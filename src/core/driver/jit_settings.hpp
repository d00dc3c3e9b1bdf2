// The environment variables that steer the driver's JIT.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// Reads `CUDA_FORCE_PTX_JIT`, `CUDA_DISABLE_PTX_JIT` and their synonyms as the driver does.
JitSettings jit_settings_from_environment();

/// Gives a variable's value, where it is set.
using VariableLookup = std::function<std::optional<std::string>(const char* name)>;

/// The variable that turns the JIT cache off, if one does.
std::optional<std::string> jit_cache_disabled_by();

/// jit_settings_from_environment(), for the environment of another process.
JitSettings jit_settings_from(const VariableLookup& variable);

}  // namespace cuprobe
