// Finds the libcuda that the program would get, loads it and resolves its calls.
#include "core/driver/libcuda.hpp"

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>

#include "core/base/failure.hpp"
#include "core/base/log.hpp"
#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/ldso/candidates.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/api.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

bool exists_or_log(const std::string& path) {
  const bool exists = real_path(path).has_value();
  if (!exists && file_name(path) == kLibcuda) log::debug("there is no ", path);
  return exists;
}

std::vector<Module> own_modules() {
  return guarded_or(std::vector<Module>(), [] { return loaded_modules(0); });
}

std::optional<std::string> libcuda_among(const std::vector<Module>& modules) {
  // Of several, the loader gives the first that it loaded, which lies at the highest address.
  for (auto module = modules.rbegin(); module != modules.rend(); ++module) {
    if (module->deleted || !starts_with(file_name(module->path), "libcuda.so")) continue;
    // The link's name is the one by which it was loaded, and by which probe() reports it.
    const std::string link = path_beside(module->path, kLibcuda);
    return real_path(link) == module->path ? link : module->path;
  }
  return std::nullopt;
}

/// Once we have loaded a copy from a known place, the loader gives it for the soname too. It would
/// then pass for the loader's own choice.
std::atomic<bool> loaded_from_known_place{false};

class ThisProcess final : public DriverProcess {
 public:
  OpenedLibrary open(const std::string& name) override {
    SharedLibrary library = SharedLibrary::open(name);
    if (library.handle == nullptr) return {nullptr, {}, std::move(library.error)};
    return {library.handle, library.path(), ""};
  }

  Api resolve(void* handle) override {
    const SharedLibrary library{handle, ""};
    Api api;
#define CUPROBE_CALL(member, name, need, ...) api.member.function = library.symbol(#name);
#include "core/nvidia/calls.inc"
#undef CUPROBE_CALL
    return api;
  }
};

struct Found {
  OpenedLibrary library;
  std::optional<std::string> path;  ///< Empty where there is no libcuda at all.
  DriverSource source = DriverSource::loader;
};

OpenedLibrary try_to_open(DriverProcess& process, const std::string& name) {
  OpenedLibrary library = process.open(name);
  log::debug("tried ", name, ": ",
             library.handle != nullptr ? "loaded " + library.path.value_or(name) : library.error);
  return library;
}

Found open_exactly(DriverProcess& process, const std::string& path, DriverSource source) {
  Found found{try_to_open(process, path), path, source};
  if (found.library.handle == nullptr && !real_path(path)) found.path.reset();
  return found;
}

std::string chosen_path(const std::string& option) {
  std::string path = option.empty() ? environment_variable("CUPROBE_LIBCUDA").value_or("") : option;
  if (path.empty()) return path;
  if (is_privileged()) {
    log::warning("ignoring the path ", path, " in a privileged process");
    return "";
  }
  path = with_slashes(path);
  if (!contains(path, "/") && real_path(path)) path = "./" + path;
  const std::string within = cat(path, '/', kLibcuda);
  return real_path(within) ? within : path;
}

Found search_as_on_linux(DriverProcess& process, const std::string& root) {
  // The loader gives the copy that is loaded already, if there is one.
  Found found{try_to_open(process, kLibcuda), {}, DriverSource::loader};
  if (found.library.handle != nullptr) {
    found.path = found.library.path;
    if (loaded_from_known_place) found.source = DriverSource::known_place;
    return found;
  }
  const std::string culprit(file_at_fault(found.library.error));
  LoaderSystem system = this_system(root);
  system.exists = exists_or_log;
  const auto candidates = SystemSearch(std::move(system)).candidates(kLibcuda);
  if (!candidates.empty()) found.path = candidates[0].path;
  if (culprit != kLibcuda) {
    if (file_name(culprit) == kLibcuda || !found.path) found.path = culprit;
    return found;
  }
  const std::vector<std::string> others = libcuda_in_known_places(root);
  for (const std::string& path : others) {
    if (const auto kind = examine_libcuda(path).kind; kind != LibcudaFile::Kind::driver) {
      log::debug("passed over ", path, ": ", kind);
    } else if (OpenedLibrary library = try_to_open(process, path); library.handle != nullptr) {
      return {std::move(library), path, DriverSource::known_place};
    }
  }
  if (!found.path && !others.empty()) {
    const auto kind = examine_libcuda(others[0]).kind;
    if (kind >= LibcudaFile::Kind::empty) found = {{}, others[0], DriverSource::known_place};
  }
  return found;
}

Found find_libcuda(DriverProcess& process, const std::string& explicit_path,
                   const std::string& root) {
  if (const std::string path = chosen_path(explicit_path); !path.empty()) {
    return open_exactly(process, path, DriverSource::explicit_path);
  }
  if (kIsLinux) return search_as_on_linux(process, root);
  const auto path = system_library_path(kLibcuda);
  return path ? open_exactly(process, *path, DriverSource::loader) : Found();
}

/// The first required symbol that is missing, or null.
const char* missing_symbol(const Api& api) {
  enum class Need { required, optional };
  const char* missing = nullptr;
  const auto note = [&](bool found, const char* symbol, Need need) {
    log::debug(found ? "resolved " : "libcuda has no ", symbol);
    if (!found && need == Need::required && missing == nullptr) missing = symbol;
  };
#define CUPROBE_CALL(member, symbol, need, ...) \
  note(static_cast<bool>(api.member), #symbol, Need::need);
#include "core/nvidia/calls.inc"
#undef CUPROBE_CALL
  return missing;
}

}  // namespace

std::vector<Candidate> libcuda_for(const std::string& asker, const SystemSearch& search) {
  std::vector<Candidate> found = candidates_for(asker, kLibcuda, search);
  remove_where(found, [](const Candidate& each) {
    return examine_libcuda(each.path).kind == LibcudaFile::Kind::other_processor;
  });
  return found;
}

std::vector<std::string> libcuda_in_known_places(const std::string& root) {
  const std::string debian = cat("/usr/lib/", kProcessor, "-linux-gnu");
  const std::string folders[] = {
      "/usr/lib/wsl/lib",         // WSL 2
      "/usr/local/nvidia/lib64",  // Containers
      "/.singularity.d/libs",     // Apptainer
      "/run/opengl-driver/lib",   // NixOS
      debian + "/tegra",          // Jetson
      debian + "/nvidia",
      debian + "/nvidia/current",
      debian,  // The loader of Nix or conda may not know the system's own folders.
      "/usr/lib64/nvidia",
      "/usr/lib64",
  };
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    std::string path = cat(root, folder, '/', kLibcuda);
    if (exists_or_log(path)) paths.push_back(std::move(path));
  }
  return paths;
}

std::optional<std::string> loaded_libcuda() { return libcuda_among(own_modules()); }

std::string hosts_libcuda() {
  if (!kIsLinux) return kLibcuda;
  const std::vector<Module> modules = own_modules();
  if (auto loaded = libcuda_among(modules)) return std::move(*loaded);
  if (is_privileged()) return kLibcuda;  // There the loader trusts few of the paths below.

  // probe() calls dlopen from the module that holds cuprobe, which inherits the program's RPATH.
  const auto own_code = reinterpret_cast<std::uintptr_t>(&libcuda_among);
  const Module* own =
      find_first(modules, [&](const Module& module) { return module.holds(own_code); });
  if (own == nullptr) return kLibcuda;
  const SystemSearch system;
  const auto ours = libcuda_for(own->path, system);
  if (!ours.empty() && ours[0].via == Via::rpath) return ours[0].path;
  const auto programs = libcuda_for(executable_path().value_or(own->path), system);
  if (!programs.empty() && programs[0].via == Via::rpath) return programs[0].path;
  if (!ours.empty() && ours[0].via == Via::runpath) return ours[0].path;
  return kLibcuda;
}

void Libcuda::give_up(const char* call, int code) {
  log::info(call, " gave ", status_name(code), " in ", driver.path.value_or(kLibcuda));
  driver.cuda_error = code;
  if (code == status::STUB_LIBRARY) {
    driver.state = DriverState::stub;
    driver.reason = driver.path.value_or(kLibcuda) + " is the toolkit's stub, not a driver";
    return;
  }
  driver.state = code == status::NO_DEVICE ? DriverState::no_devices : DriverState::init_failed;
  driver.reason = cat(call, " gave ", explain_status(code));
}

Libcuda load_libcuda(DriverProcess& process, const std::string& explicit_path,
                     const std::string& root) {
  const Found found = find_libcuda(process, explicit_path, root);
  Libcuda libcuda;
  Driver& driver = libcuda.driver;
  const auto failed = [&](std::string reason) {
    log::info(reason);
    driver.reason = std::move(reason);
    return libcuda;
  };
  if (found.library.handle == nullptr && !found.path) {
    const bool named = found.source == DriverSource::explicit_path;
    return failed(named ? "the libcuda that was asked for is not there: " + found.library.error
                        : cat("no NVIDIA driver is installed (", kLibcuda, " was not found)"));
  }
  driver.path = found.path;
  driver.source = found.source;
  driver.state = DriverState::unloadable;
  if (found.library.handle == nullptr) {
    const LibcudaFile::Kind kind =
        kIsLinux ? examine_libcuda(*found.path).kind : LibcudaFile::Kind::driver;
    const std::string why =
        kind < LibcudaFile::Kind::empty ? found.library.error : cat(*found.path, " is ", kind);
    return failed("libcuda cannot be loaded: " + why);
  }
  libcuda.handle = found.library.handle;
  libcuda.api = process.resolve(found.library.handle);
  if (const char* symbol = missing_symbol(libcuda.api)) {
    return failed(cat(found.path.value_or(kLibcuda), " lacks the symbol ", symbol));
  }
  driver.state = DriverState::ready;
  if (found.source == DriverSource::known_place) {
    driver.reason = cat("the system loader did not find ", found.path.value_or(kLibcuda),
                        ", so a program's own loader may miss it too");
  }
  int version = 0;
  const int code = libcuda.api.driver_version(&version);
  if (code == status::STUB_LIBRARY) libcuda.give_up("cuDriverGetVersion", code);
  if (code == status::SUCCESS && version > 0) driver.version = cuda_version_from_number(version);
  return libcuda;
}

Libcuda load_libcuda(const std::string& explicit_path, const std::string& root) {
  ThisProcess process;
  Libcuda libcuda = load_libcuda(process, explicit_path, root);
  if (libcuda.ready() && libcuda.driver.source == DriverSource::known_place) {
    loaded_from_known_place = true;
  }
  return libcuda;
}

bool is_cuda_initialised(const ProbeOptions& options) {
  std::string name = chosen_path(options.driver_path);
  if (name.empty()) name = system_library_path(kLibcuda).value_or(kLibcuda);
  void* const library = SharedLibrary::find_loaded(name).handle;
  if (library == nullptr) return false;
  const Api api = ThisProcess().resolve(library);
  int count = 0;
  return api.device_count && api.device_count(&count) == status::SUCCESS;
}

}  // namespace cuprobe
