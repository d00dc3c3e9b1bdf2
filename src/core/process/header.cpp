// Words the header line: the device, and how the program's code runs on it.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/header.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "core/compat/assess.hpp"
#include "core/compat/selection.hpp"
#include "core/driver/probe.hpp"
#include "core/driver/read_device.hpp"
#include "core/nvidia/releases.hpp"
#include "core/process/program_code.hpp"

namespace cuprobe {
namespace {

/// How many of the modules at fault are named beside the worst.
constexpr std::size_t kOthersNamed = 3;

/// One module on the device.
struct LoadedModule {
  const Binary* binary;
  DetailedAssessment detail;

  Concern concern() const { return concern_of(detail.assessment); }
  bool is_at_fault() const { return concern() > Concern::specialised; }
  std::string name() const { return printable(file_name(binary->path)); }
};

std::vector<LoadedModule> worst_first(const ProgramCode& program, const Platform& platform) {
  std::vector<LoadedModule> modules;
  for (const std::vector<Binary>* binaries : {&program.own, &program.nvidia_libraries}) {
    for (const Binary& binary : *binaries) {
      LoadedModule judged{&binary, assess_units(binary, platform)};
      // The targets of a sound library of NVIDIA's would pass for the program's own.
      if (binaries != &program.own && !judged.is_at_fault()) continue;
      const auto is_as_bad = [&](const LoadedModule& other) {
        return other.concern() >= judged.concern();
      };
      const auto place = std::partition_point(modules.begin(), modules.end(), is_as_bad);
      modules.insert(place, std::move(judged));
    }
  }
  return modules;
}

std::string without_a_gpu(const ProgramCode& program) {
  std::vector<Target> targets;
  std::optional<std::string> unknown;
  if (!program.errors.empty()) unknown = to_string(program.errors.front());
  for (const Binary& binary : program.own) {
    const Summary summary = summarize(binary);
    add_targets(summary, targets);
    if (summary.unknown) unknown = printable(*summary.unknown);
  }
  if (!targets.empty()) return "compiled for " + join(targets);
  return unknown ? "device code unknown: " + *unknown : "no device code";
}

/// " from compute_90". It is left out where the one target that the line has `named` says as much.
std::string from_which_ptx(const Assessment& result, const std::vector<Target>& named) {
  std::vector<Target> compiled = result.selected;
  remove_where(compiled, [](const Target& target) { return target.kind == ImageKind::cubin; });
  const bool is_implied = named.size() == 1 && compiled.size() == 1 &&
                          target_number(named[0]) == target_number(compiled[0]);
  return is_implied || compiled.empty() ? "" : " from " + join(compiled);
}

/// `subject` is a library's name and a space, or empty for the executable.
std::string fault_of(const LoadedModule& module, const std::string& subject,
                     const Platform& platform) {
  const Assessment& result = module.detail.assessment;
  if (module.concern() == Concern::undecided) {
    return cat("unknown whether ", subject.empty() ? "it " : subject, "runs: ", result.reason);
  }
  const Summary summary = summarize(*module.binary);
  std::vector<Target> targets = summary.cubin;
  if (targets.empty()) add_targets(summary, targets);
  const bool has_cubin_that_fits =
      any(summary.cubin, [&](const Target& t) { return fit(t, platform.gpu) != Fit::no; });
  const std::string built = cat(subject, "compiled for ", join(targets),
                                has_cubin_that_fits ? "" : ", NOT " + sm_name(platform.gpu));
  if (module.concern() == Concern::jit) {
    return cat("WARNING: ", built, ": ", result.units.native > 0 ? "partly " : "",
               "running via PTX JIT", from_which_ptx(result, targets),
               platform.jit.forced_by ? ", forced by " + *platform.jit.forced_by : "");
  }
  if (result.verdict == Verdict::partial) return cat("WARNING: ", built, ": ", result.reason);
  // In this case the reason would only repeat the targets.
  const bool lacks_only_ptx = module.detail.cause == Cause::no_image && !has_cubin_that_fits &&
                              summary.ptx.empty() && summary.lto.empty();
  return cat("ERROR: ", built, ": kernels will fail to load; ",
             lacks_only_ptx ? "there is no PTX" : result.reason);
}

std::string all_native(const std::vector<LoadedModule>& modules) {
  std::vector<Target> selected;
  std::size_t for_others = 0;
  for (const LoadedModule& module : modules) {
    for (const Target& target : module.detail.assessment.selected) insert_sorted(selected, target);
    for_others += module.detail.assessment.units.fails;
  }
  if (selected.empty()) return "no device code";
  return cat(
      "compiled for ", join(selected),
      for_others > 0 ? cat("; ", count_of(for_others, "source file"), " for other GPUs") : "");
}

std::string on_a_gpu(const ProgramCode& program, const Platform& platform) {
  const std::vector<LoadedModule> modules = worst_first(program, platform);
  if (!modules.empty() && modules.front().is_at_fault()) {
    const LoadedModule& worst = modules.front();
    const bool is_executable = worst.binary->path == program.executable;
    std::vector<std::string> others;
    for (std::size_t i = 1; i < modules.size() && modules[i].is_at_fault(); ++i) {
      others.push_back(modules[i].name());
    }
    return fault_of(worst, is_executable ? "" : worst.name() + ' ', platform) +
           (others.empty() ? "" : "; see also " + first_few(others, kOthersNamed));
  }
  if (!program.errors.empty()) return cat("device code unknown: ", program.errors.front());
  // Such a program may load its kernels from a file, and we have not seen them.
  if (modules.empty() && !program.nvidia_libraries.empty()) return "no device code of its own";
  return all_native(modules);
}

std::optional<Platform> platform_in(const Machine& machine, int index) {
  const Device* device = find_with(machine.devices, &Device::index, index);
  return device != nullptr ? platform_of(*device, machine.driver) : std::nullopt;
}

std::string line_for(const ProgramCode& program, const Machine& machine, int index) {
  std::string start = to_string(machine.driver);
  if (const Device* device = find_with(machine.devices, &Device::index, index)) {
    start = to_string(*device);
  } else if (!machine.devices.empty()) {
    start += cat(" has no device ", index);
  }
  const auto platform = platform_in(machine, index);
  return cat(start, " [", platform ? on_a_gpu(program, *platform) : without_a_gpu(program), ']');
}

/// probe_current() gives at most one device.
int only_index(const Machine& machine) {
  return machine.devices.empty() ? 0 : machine.devices.front().index;
}

}  // namespace

std::string header_line(const Machine& machine, int device_index) {
  return line_for(read_program_code(platform_in(machine, device_index)), machine, device_index);
}

std::string header_line(const Result<Binary>& code, const Machine& machine, int device_index) {
  ProgramCode program;
  if (code) {
    program.executable = code->path;
    program.own.push_back(*code);
  } else {
    program.errors.push_back(code.error());
  }
  return line_for(program, machine, device_index);
}

bool runs_natively(const Machine& machine, int device_index) {
  const auto platform = platform_in(machine, device_index);
  if (!platform) return false;
  const ProgramCode program = read_program_code(platform);
  const std::vector<LoadedModule> modules = worst_first(program, *platform);
  return program.errors.empty() && !modules.empty() && is_native(modules.front().detail.assessment);
}

std::string header_line(const ProbeOptions& options) {
  const Machine machine = probe_current(options, Detail::line);
  return header_line(machine, only_index(machine));
}

std::string header_line(const Result<Binary>& code, const ProbeOptions& options) {
  const Machine machine = probe_current(options, Detail::line);
  return header_line(code, machine, only_index(machine));
}

bool runs_natively(const ProbeOptions& options) {
  const Machine machine = probe_current(options, Detail::line);
  return runs_natively(machine, only_index(machine));
}

}  // namespace cuprobe
