#include <cuprobe/backend.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/text.hpp>

#include "core/binary/coff.hpp"
#include "core/binary/window.hpp"
#include "core/compat/units.hpp"
#include "core/driver/isolated.hpp"
#include "core/ldso/dependencies.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

struct Objection {
  Refusal refusal = Refusal::unreadable;
  std::string culprit;
  std::string predicate;  ///< What follows "The plug-in": "is a program, not a library".
};

struct Plugin {
  std::string path;
  std::vector<Binary> code;  ///< Its own first, then that of each library that has some.
  bool uses_cuda = false;
  CudaVersion runtime_needs;  ///< The oldest driver on which its shared runtimes start.

  bool links_libcuda = false;
  std::optional<std::string> libcuda;  ///< The one that it would get.

  std::optional<Objection> bad_file;        ///< Then nothing above is known but the path.
  std::optional<Objection> bad_dependency;  ///< The first.
};

constexpr const char* kProgram = "is a program, not a library";
constexpr const char* kOtherProcessor = "is built for another processor";

const char* why_elf_is_no_library(Source& file) {
  const Elf elf = read_elf(file);
  if (elf.header.e_machine != kOwnMachine) return kOtherProcessor;
  if (elf.header.e_type != kEtDyn) return kProgram;
  const DynamicSection dynamic(file, elf);
  if (!dynamic.value_of(kDtStrtab))
    return "has no dynamic section, like a file of debug information";
  const Linkage linkage = read_linkage(elf, dynamic);
  if (linkage.is_program) return kProgram;
  return linkage.refuses_dlopen ? "is linked with `-z nodlopen`" : nullptr;
}

/// Null for a library of this system.
const char* why_no_library(const Binary& binary) {
  if (binary.format != Format::elf && binary.format != Format::windows) return "is not a library";
  if (!(binary.format == Format::elf ? kIsLinux : kIsWindows)) return "is built for another system";
  FileSource file(binary.path);
  if (binary.format == Format::elf) return why_elf_is_no_library(file);
  const Coff coff = read_coff(file);
  if (coff.machine != (kProcessor == "aarch64" ? kPeArm64 : kPeAmd64)) return kOtherProcessor;
  return coff.is_dll ? nullptr : kProgram;
}

/// What an application hands to the driver itself.
bool is_bare_code(const Binary& binary) {
  const Format format = binary.format;
  return format == Format::fatbin || format == Format::cubin || format == Format::ptx ||
         (format == Format::other && !binary.containers.empty());
}

/// Shows a static runtime. It is the name of one of its errors, which survives stripping.
constexpr std::string_view kRuntimeText = "cudaErrorInsufficientDriver";

bool holds_text(const std::string& path, const Markers& text) {
  FileSource file(path);
  return Window(file).find(text, 0).has_value();
}

/// The loader satisfies a name from what is loaded before it searches.
LoadedLibraries loaded_by_soname() {
  LoadedLibraries loaded;
  const auto modules = guarded("", [] { return loaded_modules(0); });
  if (!kIsLinux || !modules) return loaded;
  for (const Module& module : *modules) {
    if (!any(module.mappings, std::mem_fn(&Mapping::executable))) continue;
    const auto soname = guarded(module.path, [&] {
      const std::unique_ptr<Source> file = open_module_file(0, module);
      return file ? DynamicSection(*file, read_elf(*file)).soname() : std::nullopt;
    });
    const std::string name(file_name(module.path));
    loaded.emplace(soname ? soname->value_or(name) : name, module.path);
  }
  return loaded;
}

std::optional<Objection> add_library(const Dependency& needed, bool is_loaded, Plugin& plugin) {
  const NvidiaLibrary* nvidias = find_nvidia_library(needed.name);
  plugin.uses_cuda = plugin.uses_cuda || nvidias != nullptr;
  if (lower(needed.name) == kLibcuda) {
    plugin.links_libcuda = true;
    plugin.libcuda = needed.path;
    return std::nullopt;
  }
  if (!needed.path) {
    return Objection{Refusal::library_missing, needed.name,
                     cat("needs ", needed.name, ", which was not found")};
  }
  if (is_driver_library(needed.name)) return std::nullopt;
  Result<Binary> library = inspect_file(*needed.path);
  if (!library && is_loaded) return std::nullopt;  // Its file may be gone, but it is there.
  const char* why = library && !is_loaded ? why_no_library(*library) : nullptr;
  if (!library || why != nullptr) {
    return Objection{Refusal::unreadable, *needed.path,
                     cat("needs ", *needed.path, ", which cannot be loaded: ",
                         library ? cat("it ", why) : library.error().cause)};
  }
  plugin.runtime_needs = std::max(plugin.runtime_needs, runtime_needs(*library));
  if (!plugin.uses_cuda && !is_loaded) plugin.uses_cuda = holds_text(*needed.path, kRuntimeText);
  const bool is_optional = nvidias != nullptr && nvidias->use >= LibraryUse::optional;
  if (!is_optional && has_device_code(*library)) {
    plugin.uses_cuda = true;
    plugin.code.push_back(std::move(*library));
  }
  return std::nullopt;
}

/// Runs one of the readers of symbol versions. A file that it cannot read has none.
template <class Read>
auto versions_in(const std::string& path, Read read) {
  using Versions = std::invoke_result_t<Read, Source&, const DynamicSection&>;
  return guarded_or(Versions(), [&] {
    FileSource file(path);
    const Elf elf = read_elf(file);
    return read(file, DynamicSection(file, elf));
  });
}

/// As when a plug-in was built with a later libstdc++ than its host has.
std::optional<Objection> find_missing_version(const std::string& plugin,
                                              const std::vector<Dependency>& dependencies,
                                              const LoadedLibraries& loaded) {
  std::vector<std::string> askers{plugin};
  std::map<std::string, std::pair<std::string, std::vector<std::string>>> providers;
  for (const Dependency& each : dependencies) {
    if (!each.path) continue;
    providers[each.name] = {*each.path, versions_in(*each.path, read_defined_versions)};
    if (loaded.count(each.name) == 0) askers.push_back(*each.path);
  }
  for (const std::string& asker : askers) {
    for (const NeededVersion& version : versions_in(asker, read_needed_versions)) {
      const auto& [path, defined] = providers[version.library];
      if (version.is_weak || defined.empty() || includes(defined, version.name)) continue;
      return Objection{Refusal::library_missing, path,
                       cat("needs version ", version.name, ", which ", path, " lacks")};
    }
  }
  return std::nullopt;
}

/// Where nothing links libcuda, the runtime opens it. A static one searches as the plug-in does.
std::optional<std::string> libcuda_of_runtime(const Plugin& plugin) {
  if (auto loaded = loaded_libcuda()) return loaded;
  const bool is_static = plugin.runtime_needs == CudaVersion{};
  for (const Candidate& found : libcuda_for(plugin.path, SystemSearch())) {
    if (is_static || found.via != Via::runpath) return found.path;
  }
  return std::nullopt;
}

void follow_dependencies(Plugin& plugin) {
  const auto loaded = loaded_by_soname();
  const auto dependencies =
      find_plugin_dependencies(plugin.path, executable_path().value_or(""), loaded);
  if (!dependencies) fail(dependencies.error().code, dependencies.error().cause);
  for (const Dependency& needed : *dependencies) {
    auto objection = add_library(needed, loaded.count(needed.name) != 0, plugin);
    if (!plugin.bad_dependency) plugin.bad_dependency = std::move(objection);
  }
  if (kIsLinux && !plugin.bad_dependency) {
    plugin.bad_dependency = find_missing_version(plugin.path, *dependencies, loaded);
  }
  plugin.uses_cuda = plugin.uses_cuda || holds_text(plugin.path, kRuntimeText);
  if (kIsLinux && !plugin.links_libcuda) plugin.libcuda = libcuda_of_runtime(plugin);
}

/// A bare name that is no file in the working folder is looked for as `dlopen` would.
std::string locate(const std::string& name) {
  if (!kIsLinux || contains(name, "/") || file_status(name)) return name;
  const auto found = guarded(
      name, [&] { return candidates_for(executable_path().value_or(""), name, SystemSearch()); });
  return found && !found->empty() ? found->front().path : name;
}

void read_files(Plugin& plugin) {
  Result<Binary> binary = inspect_file(plugin.path);
  if (!binary) fail(binary.error().code, binary.error().cause);
  if (const char* why = is_bare_code(*binary) ? nullptr : why_no_library(*binary)) {
    plugin.bad_file = {Refusal::not_a_library, plugin.path, why};
    return;
  }
  plugin.uses_cuda = has_device_code(*binary);
  plugin.runtime_needs = runtime_needs(*binary);
  plugin.code.push_back(std::move(*binary));
  follow_dependencies(plugin);
}

Plugin read_plugin(const std::string& path) {
  Plugin plugin;
  plugin.path = locate(path);
  if (const auto failure = failure_of([&] { read_files(plugin); })) {
    plugin.path = path;
    plugin.bad_file = {Refusal::unreadable, path, "cannot be read: " + failure->cause};
  }
  return plugin;
}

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

/// Usable first, then free before busy, native before JIT, SMs times clock, and memory.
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
    if (!best || merit(best->choice, probed) < merit(verdict.choice, probed))
      best = std::move(verdict);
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
  // It may load the driver by itself or through us, and hand it PTX from a string.
  const auto opens_driver = [&] { return holds_text(plugin.path, {"cuInit", "open_driver"}); };
  if (!plugin.uses_cuda && !plugin.bad_dependency && !guarded_or(true, opens_driver)) {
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
