#include <cuprobe/header.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/text.hpp>

#include "core/binary/coff.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/window.hpp"
#include "core/compat/selection.hpp"
#include "core/driver/probe.hpp"
#include "core/ldso/dependencies.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/process/inspect.hpp"

namespace cuprobe {
namespace {

struct ProgramCode {
  std::string executable;       ///< Its Binary::path.
  std::vector<Binary> own;      ///< The modules with device code that are not NVIDIA's.
  std::vector<Binary> nvidias;  ///< Of one that serves the GPU, only a container that shows it.
  std::vector<Error> errors;    ///< The modules that could not be read.
};

/// A library of this size or less is searched for containers outside the CUDA sections too.
constexpr std::uint64_t kLargestSearched = 16 * kMiB;
/// A library's main code takes a sixteenth of its file, or more.
constexpr std::uint64_t kLeastShareOfMainCode = 16;

/// What the headers of a module say of its device code.
struct Outline {
  std::optional<Range> fatbins;  ///< The section that nvcc's containers are in.
  bool links_cuda = false;
};

bool is_driver_or_runtime(const std::string& name) {
  const NvidiaLibrary* library = find_nvidia_library(name);
  return library != nullptr && library->use <= LibraryUse::runtime;
}

std::optional<Outline> outline_of_dll(Source& file) {
  if (!is_pe(file.read_some({0, 4 * kKiB}))) return std::nullopt;
  Outline outline;
  const Coff coff = read_coff(file);
  for (const char* name : {"__nv_rel", ".nv_fatb"}) {
    const auto* section = find_first(coff.sections, [&](const auto& s) { return s.name == name; });
    if (section != nullptr) outline.fatbins = section->bytes;
  }
  outline.links_cuda = any(read_imported_dlls(file, coff),
                           [](const ImportedDll& dll) { return is_driver_or_runtime(dll.name); });
  return outline;
}

/// Empty where the file has no section headers.
std::optional<Outline> outline_of(Source& file) {
  if (kIsWindows) return outline_of_dll(file);
  if (!is_elf64(file.read_some({0, kEiNident}))) return std::nullopt;
  Elf elf = read_elf(file);
  if (elf.header.e_shoff == 0) return std::nullopt;
  read_sections(file, elf);
  Outline outline;
  for (const char* name : {"__nv_relfatbin", ".nv_fatbin"}) {
    if (const auto* section = elf.find_section(name)) outline.fatbins = range_of(*section);
  }
  outline.links_cuda = any(DynamicSection(file, elf).strings_of({kDtNeeded}), is_driver_or_runtime);
  return outline;
}

/// Empty unless it holds code in a cubin that fits.
std::optional<Binary> read_if_built_for(Source& file, Range container, Capability gpu) {
  const auto fits = [&](const Target& target) {
    return target.kind == ImageKind::cubin && fit(target, gpu) == Fit::yes;
  };
  if (!any(listed_targets(file, container), fits)) return std::nullopt;
  Binary sample = read_binary(*file.slice(container), {});
  if (!has_device_code(sample)) return std::nullopt;
  return sample;
}

std::optional<Binary> sample_in_section(Source& file, Range section, Capability gpu) {
  constexpr std::uint64_t kAlignment = 8;
  for (std::uint64_t offset = section.offset; section.holds(offset);) {
    const std::optional<Range> container = container_at(file, offset);
    if (!container) break;
    if (auto sample = read_if_built_for(file, *container, gpu)) return sample;
    offset += (container->size + kAlignment - 1) / kAlignment * kAlignment;
  }
  return std::nullopt;
}

/// cuFFT keeps its code as plain data: 23,000 containers, in one run of a few megabytes for each
/// architecture. Looking at evenly spaced places meets every run.
std::optional<Binary> sample_in_data(Source& file, Capability gpu) {
  constexpr std::uint64_t kPlaces = 256;
  constexpr std::uint64_t kBytesAtEach = 32 * kKiB;
  for (std::uint64_t place = 0; place < kPlaces; ++place) {
    const std::uint64_t start = file.size() / kPlaces * place;
    const auto marker = Window(file, start + kBytesAtEach).find(kContainerMarker, start);
    const std::optional<Range> container = marker ? container_at(file, *marker) : std::nullopt;
    if (!container) continue;
    if (auto sample = read_if_built_for(file, *container, gpu)) return sample;
  }
  return std::nullopt;
}

std::optional<Binary> read_own_library(const Module& module) {
  const std::unique_ptr<Source> file = open_module_file(0, module);
  const std::optional<Outline> outline = file ? outline_of(*file) : std::nullopt;
  if (!outline) return read_module(0, module, {});
  const bool is_small = file->size() <= kLargestSearched;
  // Without the sections, a library can only hand its containers to the driver itself.
  if (!outline->fatbins && !(outline->links_cuda && is_small)) return std::nullopt;
  ReadContext context;
  context.cuda_sections_only = !is_small;
  return read_module(0, module, context);
}

/// NVIDIA builds a library for a GPU or does not, so one container that runs natively settles it.
std::optional<Binary> read_nvidias_library(const Module& module, LibraryUse use,
                                           const Platform& platform) {
  const std::unique_ptr<Source> file = open_module_file(0, module);
  if (const std::optional<Outline> outline = file ? outline_of(*file) : std::nullopt) {
    if (!outline->fatbins) return std::nullopt;
    std::optional<Binary> sample = sample_in_section(*file, *outline->fatbins, platform.gpu);
    // Beside a section that holds the main code, data says nothing: cuSPARSE of CUDA 13 keeps a few
    // cubins for the V100 there, and has dropped that GPU.
    const bool is_mostly_data = outline->fatbins->size < file->size() / kLeastShareOfMainCode;
    if (!sample && use == LibraryUse::essential && is_mostly_data) {
      sample = sample_in_data(*file, platform.gpu);
    }
    if (sample && runs_natively(*sample, platform)) {
      sample->path = module.path;
      return sample;
    }
  }
  if (use != LibraryUse::essential) return std::nullopt;
  return read_module(0, module, {});  // It may be at fault, which is worth the time.
}

ProgramCode read_program_code(const std::optional<Platform>& platform) {
  ProgramCode program;
  const auto modules = guarded("", [] { return loaded_modules(0); });
  if (!modules) {
    program.errors.push_back(modules.error());
    return program;
  }
  const std::uint64_t in_executable = executable_address();
  for (const Module& module : *modules) {
    const bool is_executable = module.holds(in_executable);
    if (is_executable) program.executable = module.path;
    const NvidiaLibrary* library = is_executable ? nullptr : find_nvidia_library(module.path);
    const bool is_own = library == nullptr;
    const bool has_kernels = !is_own && library->use >= LibraryUse::essential;
    const bool is_data = kIsLinux && !any(module.mappings, std::mem_fn(&Mapping::executable));
    if (is_data || !(is_own || (has_kernels && platform))) continue;

    auto code = guarded(module.path, [&] {
      if (is_executable) return read_module(0, module, {});
      return is_own ? read_own_library(module)
                    : read_nvidias_library(module, library->use, *platform);
    });
    if (!code) {
      program.errors.push_back(code.error());
    } else if (std::optional<Binary>& binary = *code; binary && has_device_code(*binary)) {
      (is_own ? program.own : program.nvidias).push_back(std::move(*binary));
    }
  }
  return program;
}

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
  for (const Binary& binary : program.own) {
    modules.push_back({&binary, assess_units(binary, platform)});
  }
  for (const Binary& binary : program.nvidias) {
    LoadedModule judged{&binary, assess_units(binary, platform)};
    // Their targets would only hide the program's own, or pass for them.
    if (judged.is_at_fault()) modules.push_back(std::move(judged));
  }
  std::stable_sort(
      modules.begin(), modules.end(),
      [](const LoadedModule& a, const LoadedModule& b) { return a.concern() > b.concern(); });
  return modules;
}

void add_targets(const Summary& summary, std::vector<Target>& targets) {
  for (const auto* list : {&summary.cubin, &summary.ptx, &summary.lto}) {
    for (const Target& target : *list) insert_sorted(targets, target);
  }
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
               "running via PTX JIT",
               platform.jit.forced_by ? ", forced by " + *platform.jit.forced_by : "");
  }
  if (result.verdict == Verdict::partial) return cat("WARNING: ", built, ": ", result.reason);
  // There the reason would only repeat the targets.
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
  return cat("compiled for ", join(selected),
             for_others > 0 ? cat("; ", count_of(for_others, "unit"), " for other GPUs") : "");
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
  if (modules.empty() && !program.nvidias.empty()) return "no device code of its own";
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
  if (!program.errors.empty() || modules.empty()) return false;
  return modules.front().concern() != Concern::no_device_code && !modules.front().is_at_fault();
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
