// Reads a plug-in and its libraries as the system's loader would find them.
#include "core/process/plugin.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <cuprobe/backend.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/summary.hpp"
#include "core/binary/window.hpp"
#include "core/compat/units.hpp"
#include "core/driver/libcuda.hpp"
#include "core/ldso/candidates.hpp"
#include "core/ldso/dependencies.hpp"
#include "core/ldso/imports.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

constexpr const char* kProgram = "is a program, not a library";
constexpr const char* kOtherProcessor = "is built for another processor";

const char* why_elf_is_no_library(Source& file) {
  const Elf elf = read_elf(file);
  if (elf.header.e_machine != kOwnMachine) return kOtherProcessor;
  if (elf.header.e_type != kEtDyn) return kProgram;
  const DynamicSection dynamic(file, elf);
  if (!dynamic.value_of(kDtStrtab)) {
    return "has no dynamic section, like a file of debug information";
  }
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

/// This text shows that a file holds the static CUDA runtime. As the name of one of the runtime's
/// errors, it survives stripping.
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
  const NvidiaLibrary* nvidia_library = find_nvidia_library(needed.name);
  plugin.uses_cuda = plugin.uses_cuda || nvidia_library != nullptr;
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
  if (!library && is_loaded) return std::nullopt;  // It is loaded, though its file is gone.
  const char* why = library && !is_loaded ? why_no_library(*library) : nullptr;
  if (!library || why != nullptr) {
    return Objection{Refusal::unreadable, *needed.path,
                     cat("needs ", *needed.path, ", which cannot be loaded: ",
                         library ? cat("it ", why) : library.error().cause)};
  }
  plugin.runtime_needs = std::max(plugin.runtime_needs, runtime_needs(*library));
  if (!plugin.uses_cuda && !is_loaded) plugin.uses_cuda = holds_text(*needed.path, kRuntimeText);
  const bool is_optional = nvidia_library != nullptr && nvidia_library->use >= LibraryUse::optional;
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

/// Finds a symbol version that a library lacks, as when a plug-in was built with a later libstdc++
/// than its host has.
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

/// The file whose RPATH and RUNPATH steer the host's `dlopen`. That is the one that holds this
/// code, unless it is cuprobe's own shared library.
LoadedFile caller_of_dlopen(const SystemSearch& system) {
  LoadedFile program = open_root(executable_path().value_or(""));
  const auto own_code = reinterpret_cast<std::uintptr_t>(&caller_of_dlopen);
  for (const Module& module : loaded_modules(0)) {
    if (!module.holds(own_code) || starts_with(file_name(module.path), "libcuprobe")) continue;
    LoadedFile caller = open_root(module.path);
    caller.inherited_rpath = rpath_of(program, system);
    return caller;
  }
  return program;
}

/// The file that `dlopen` would load for a name. It never looks in the working folder unasked.
std::optional<std::string> find_as_dlopen_does(const std::string& name) {
  const LoadedLibraries loaded = loaded_by_soname();
  if (const auto present = loaded.find(name); present != loaded.end()) return present->second;
  const SystemSearch system;
  const LoadedFile caller = caller_of_dlopen(system);
  const std::string origin = folder_of(executable_path().value_or(""));
  std::optional<std::string> path;
  for (const Candidate& candidate : candidates_for(caller, name, system, origin)) {
    path = candidate.path;
    // The loader passes over a library for another processor, but stops at a broken one.
    const std::optional<Linkage> linkage = open_library(candidate.path).linkage;
    if (!linkage || linkage->machine == kOwnMachine) break;
  }
  return path;
}

/// The file that a name stands for. Empty where the system's loader would find none.
std::optional<std::string> locate(const std::string& name) {
  if (kIsWindows && !contains(with_slashes(name), "/")) return find_plugin_dll(name);
  // `dlopen` takes a path as it is, but for `$ORIGIN` and its like.
  if (!kIsLinux || (contains(name, "/") && !contains(name, "$"))) return name;
  return guarded_or(std::optional<std::string>(), [&] { return find_as_dlopen_does(name); });
}

void read_files(Plugin& plugin) {
  const std::optional<std::string> found = locate(plugin.path);
  Result<Binary> binary = inspect_file(found.value_or(plugin.path));
  if (!binary) fail(binary.error().code, binary.error().cause);
  // An application reads bare code by itself, and so from the working folder.
  if (!found && !is_bare_code(*binary)) {
    fail(ErrorCode::unreadable,
         cat("the loader does not look in the working folder, so write ./", plugin.path));
  }
  plugin.path = binary->path;
  if (const char* why = is_bare_code(*binary) ? nullptr : why_no_library(*binary)) {
    plugin.bad_file = {Refusal::not_a_library, plugin.path, why};
    return;
  }
  plugin.uses_cuda = has_device_code(*binary);
  plugin.runtime_needs = runtime_needs(*binary);
  plugin.code.push_back(std::move(*binary));
  follow_dependencies(plugin);
}

}  // namespace

Plugin read_plugin(const std::string& path) {
  Plugin plugin;
  plugin.path = path;
  if (const auto failure = failure_of([&] { read_files(plugin); })) {
    plugin.path = path;
    plugin.bad_file = {Refusal::unreadable, path, "cannot be read: " + failure->cause};
  }
  return plugin;
}

bool may_open_driver(const Plugin& plugin) {
  return guarded_or(true, [&] { return holds_text(plugin.path, {"cuInit", "open_driver"}); });
}

}  // namespace cuprobe
