#pragma once

#include <cuprobe/probe.hpp>
#include <cuprobe/verdict.hpp>

#include "core/driver/libcuda.hpp"

namespace cuprobe {

/// Some attributes are slow to read, such as the core clock.
enum class Detail {
  all,
  line,  ///< Only the attributes that to_string() shows.
};

// Contexts, which are only ever created in a child process.

/// Makes a device's primary context the current one, and leaves it so.
ContextTrial enter_context(const Api& api, int index);

/// Creates that context, reads the free memory and releases it again.
ContextTrial try_context(const Api& api, int index);

/// Gives a variable's value, where it is set.
using VariableLookup = std::function<std::optional<std::string>(const char* name)>;

/// The variable that turns the JIT cache off, if one does.
std::optional<std::string> jit_cache_disabled_by();

/// jit_settings_from_environment(), for the environment of another process.
JitSettings jit_settings_from(const VariableLookup& variable);

// The steps of a probe, for those who take them in a child process.

/// Calls `cuInit` where libcuda is ready so far.
void initialise(Libcuda& libcuda);

Machine read_machine(const Libcuda& libcuda);

enum class CuInit { allowed, forbidden };
/// Asks the host's runtime, which in a release before 12.0 calls `cuInit` in this process.
void add_runtime_version(Machine& machine, cuprobe_runtime_query runtime, CuInit in_this_process);

/// A machine with only the calling thread's device, or with none and the reason.
Machine probe_current(const ProbeOptions& options, Detail detail);

}  // namespace cuprobe
