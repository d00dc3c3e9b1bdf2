#include <tuple>

#include <cuprobe/backend.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/text.hpp>

#include "support/strings.hpp"

namespace cuprobe {
namespace {

/// Native before JIT, then SMs times clock, then memory.
auto merit(const Device& device, bool needs_jit) {
  const auto power = std::int64_t{device.sm_count.value_or(0)} * device.core_clock_khz.value_or(1);
  return std::tuple(!needs_jit, power, device.total_memory_bytes.value_or(0));
}

BackendChoice refusal(const std::string& message) { return {false, false, std::nullopt, message}; }

BackendChoice try_device(const Binary& plugin, const Device& device, const Policy& policy) {
  const std::string name = printable(device.name);
  // Without the driver's loading mode: a refused plug-in has no first launch to speak of.
  const auto platform = platform_of(device);
  if (!platform) return refusal(cat("The driver does not say what kind of GPU the ", name, " is."));
  if (device.compute_mode == ComputeMode::prohibited) {
    return refusal(cat("The ", name, " is set to refuse compute work."));
  }
  const Assessment result = assess(plugin, *platform, policy);
  if (!result.passed) {
    // The reason of a `partial` speaks of flags, which mean nothing in a dialog.
    const bool partial = result.verdict == Verdict::partial;
    return refusal(
        cat("The CUDA plug-in ", result.undecided ? "may not" : "cannot", " run on the ", name,
            ": ", partial ? "some of its code was not built for this GPU" : result.reason, '.'));
  }
  const bool needs_jit = concern_of(result) == Concern::jit;
  return {true, needs_jit, device,
          cat("CUDA will run on the ", name,
              needs_jit ? ", after a pause to compile the code for it on first use." : ".")};
}

}  // namespace

BackendChoice choose_backend(const std::string& plugin_path, const ProbeOptions& options,
                             const Policy& policy) {
  const auto plugin = inspect_file(plugin_path);
  if (!plugin) return refusal(cat("The CUDA plug-in cannot be read: ", plugin.error(), '.'));
  if (plugin->format == Format::other && plugin->containers.empty()) {
    return refusal(cat("The CUDA plug-in ", printable(plugin_path), " is not a library."));
  }
  const Machine machine = probe_isolated(options);
  if (machine.devices.empty()) {
    return refusal(cat("CUDA is not available: ", printable(machine.driver.reason), '.'));
  }
  std::optional<BackendChoice> best;
  for (const Device& device : machine.devices) {
    BackendChoice choice = try_device(*plugin, device, policy);
    const bool better =
        !best || (choice.usable && (!best->usable || merit(*best->device, best->needs_jit) <
                                                         merit(device, choice.needs_jit)));
    if (better) best = std::move(choice);
  }
  return *best;
}

}  // namespace cuprobe
