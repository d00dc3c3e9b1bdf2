// Judges plug-ins against the machine's GPUs, and chooses among them.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <cuprobe/backend.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/assess.hpp"
#include "core/driver/isolated.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/process/plugin.hpp"

namespace cuprobe {
namespace {

CandidateVerdict refuse(Refusal refusal, const std::string& sentence, std::string culprit = "") {
  CandidateVerdict verdict;
  verdict.choice.message = printable(sentence) + '.';
  verdict.refusal = refusal;
  verdict.culprit = std::move(culprit);
  return verdict;
}

CandidateVerdict refuse(const Plugin& plugin, const Objection& objection) {
  return refuse(objection.refusal,
                cat("The plug-in ", file_name(plugin.path), ' ', objection.predicate),
                objection.culprit);
}

/// The probe may have found a libcuda that the plug-in's own search would miss.
std::optional<Objection> why_no_libcuda(const Plugin& plugin, const Driver& driver,
                                        const ProbeOptions& options) {
  if (!kIsLinux) return std::nullopt;
  if (plugin.libcuda) {
    const LibcudaFile::Kind kind = examine_libcuda(*plugin.libcuda).kind;
    const bool works = kind == LibcudaFile::Kind::driver || kind == LibcudaFile::Kind::compat;
    if (works || plugin.libcuda == driver.path) return std::nullopt;
    return Objection{Refusal::driver_not_found, *plugin.libcuda,
                     cat("would get ", *plugin.libcuda, ", which is ", kind)};
  }
  // An application that names the path itself can load that file before the plug-in needs it.
  const bool is_known_to_host =
      driver.source == DriverSource::loader || !options.driver_path.empty();
  if (is_known_to_host && !plugin.links_libcuda) return std::nullopt;
  return Objection{Refusal::driver_not_found, kLibcuda,
                   cat("would not find the driver, because ", driver.path.value_or(kLibcuda),
                       " is not on the loader's path")};
}

/// The file of the plug-in that does worst.
std::pair<const Binary*, DetailedAssessment> worst_of(const Plugin& plugin,
                                                      const Platform& platform,
                                                      const Policy& policy) {
  std::pair<const Binary*, DetailedAssessment> worst;
  for (const Binary& binary : plugin.code) {
    DetailedAssessment detail = assess_units(binary, platform, policy);
    if (worst.first == nullptr ||
        concern_of(detail.assessment) > concern_of(worst.second.assessment)) {
      worst = {&binary, std::move(detail)};
    }
  }
  return worst;
}

CandidateVerdict on_device(const Plugin& plugin, const Device& device, const Policy& policy) {
  // Without the driver's loading mode: a refused plug-in has no first launch to speak of.
  const auto platform = platform_of(device);
  if (!platform) {
    return refuse(Refusal::gpu_unusable,
                  cat("The driver does not say what kind of GPU the ", device.name, " is"));
  }
  if (device.compute_mode == ComputeMode::prohibited) {
    return refuse(Refusal::gpu_unusable,
                  cat("The ", device.name, " is set to refuse compute work"));
  }
  if (platform->driver && *platform->driver < plugin.runtime_needs) {
    CandidateVerdict verdict =
        refuse(plugin, {Refusal::code_does_not_run, plugin.path,
                        cat("needs a driver for CUDA ", plugin.runtime_needs,
                            " or later, and this one is for ", *platform->driver)});
    verdict.cause = Cause::runtime_too_new;
    return verdict;
  }

  const auto [binary, detail] = worst_of(plugin, *platform, policy);
  const Assessment& result = detail.assessment;
  CandidateVerdict verdict;
  if (result.passed) {
    const bool needs_jit = concern_of(result) == Concern::jit;
    verdict.choice = {
        true, needs_jit, device,
        cat("CUDA will run on the ", printable(device.name),
            needs_jit ? ", after a pause to compile the code for it on first use" : "", '.')};
    if (!needs_jit) return verdict;
  } else {
    const bool is_own = binary == &plugin.code.front();
    verdict =
        refuse(result.undecided ? Refusal::code_may_not_run : Refusal::code_does_not_run,
               cat("The CUDA plug-in ", result.undecided ? "may not" : "cannot", " run on the ",
                   device.name, is_own ? "" : cat(", because of ", file_name(binary->path)), ": ",
                   result.reason));
  }
  verdict.culprit = binary->path;
  verdict.cause = detail.cause;
  return verdict;
}

/// The trial in which this GPU refused a context, or null.
const ContextTrial* refused_context(const IsolatedProbe& probed, const Device& device) {
  const ContextTrial* trial = find_with(probed.contexts, &ContextTrial::index, device.index);
  return trial != nullptr && trial->created == false ? trial : nullptr;
}

/// Ranks a GPU: usable before refused, free before busy, native before JIT, and then by its SMs
/// times its clock, and by its memory.
auto merit(const BackendChoice& choice, const IsolatedProbe& probed) {
  const Device device = choice.device.value_or(Device());
  const auto power = std::int64_t{device.sm_count.value_or(0)} * device.core_clock_khz.value_or(1);
  return std::tuple(choice.usable, refused_context(probed, device) == nullptr, !choice.needs_jit,
                    power, device.total_memory_bytes.value_or(0));
}

CandidateVerdict verdict_for_cuda(const Plugin& plugin, const IsolatedProbe& probed,
                                  const ProbeOptions& options, const Policy& policy) {
  const Machine& machine = probed.machine;
  if (machine.devices.empty()) {
    return refuse(Refusal::no_gpu, "CUDA is not available: " + machine.driver.reason);
  }
  if (plugin.bad_dependency) return refuse(plugin, *plugin.bad_dependency);
  if (const auto why = why_no_libcuda(plugin, machine.driver, options)) return refuse(plugin, *why);
  std::optional<CandidateVerdict> best;
  for (const Device& device : machine.devices) {
    CandidateVerdict verdict = on_device(plugin, device, policy);
    // Once this process has started CUDA, it may be the one that holds the GPU.
    const ContextTrial* refused = refused_context(probed, device);
    if (refused != nullptr && verdict.choice.usable && !is_cuda_initialised(options)) {
      verdict = refuse(Refusal::gpu_unusable,
                       cat("The ", device.name,
                           " serves one process at a time, and is not free: ", refused->reason));
    }
    if (!best || merit(best->choice, probed) < merit(verdict.choice, probed)) {
      best = std::move(verdict);
    }
  }
  return *best;
}

CandidateVerdict verdict_for(const Plugin& plugin, const IsolatedProbe& probed,
                             const ProbeOptions& options, const Policy& policy) {
  if (plugin.bad_file) return refuse(plugin, *plugin.bad_file);
  if (plugin.uses_cuda) return verdict_for_cuda(plugin, probed, options, policy);
  if (plugin.bad_dependency) return refuse(plugin, *plugin.bad_dependency);
  CandidateVerdict verdict;
  verdict.choice.usable = true;
  verdict.choice.message = cat("The plug-in ", printable(file_name(plugin.path)), " needs no GPU.");
  return verdict;
}

}  // namespace

BackendChoice choose_backend(const std::string& plugin_path, const ProbeOptions& options,
                             const Policy& policy) {
  const Plugin plugin = read_plugin(plugin_path);
  if (plugin.bad_file) return refuse(plugin, *plugin.bad_file).choice;
  if (!plugin.uses_cuda && !plugin.bad_dependency && !may_open_driver(plugin)) {
    return refuse(plugin, {Refusal::code_does_not_run, plugin.path,
                           "has no device code, and no tie to CUDA"})
        .choice;
  }
  return verdict_for_cuda(plugin, probe_trying(Contexts::exclusive, options), options, policy)
      .choice;
}

BackendSelection choose_backend_among(const std::vector<std::string>& plugin_paths,
                                      const ProbeOptions& options, const Policy& policy) {
  BackendSelection selection;
  const IsolatedProbe probed = probe_trying(Contexts::exclusive, options);
  selection.machine = probed.machine;
  for (const std::string& path : plugin_paths) {
    CandidateVerdict verdict = verdict_for(read_plugin(path), probed, options, policy);
    verdict.path = path;
    const BackendChoice& choice = verdict.choice;
    std::optional<std::size_t>& best = selection.chosen;
    const bool spares_a_jit =
        best && selection.candidates[*best].choice.needs_jit && choice.device && !choice.needs_jit;
    if (choice.usable && (!best || spares_a_jit)) best = selection.candidates.size();
    selection.candidates.push_back(std::move(verdict));
  }
  return selection;
}

const char* to_string(Refusal refusal) {
  return name_of(refusal, "unreadable", "not_a_library", "library_missing", "driver_not_found",
                 "no_gpu", "gpu_unusable", "code_does_not_run", "code_may_not_run");
}

}  // namespace cuprobe
