// Looks for each DLL where Windows would.
#include "core/ldso/imports.hpp"

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/inspect.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/log.hpp"
#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

/// A plug-in's own folder counts, since its host can ask for that with a flag.
std::vector<std::string> folders_for(const std::string& path, bool is_plugin) {
  std::vector<std::string> folders{folder_of(path)};
  const auto program = is_plugin ? executable_path() : std::nullopt;
  if (program) folders.push_back(folder_of(*program));
  if (const auto system = system_library_path(".")) folders.push_back(folder_of(*system));
  for (std::string& folder : folders_in("PATH")) folders.push_back(std::move(folder));
  return folders;
}

struct Dll {
  std::string path;
  std::uint16_t machine = 0;
  std::vector<ImportedDll> imports{};
};

/// Empty for a file that is no executable or DLL.
std::optional<Dll> read_dll(const std::string& path) {
  FileSource file(path);
  if (!is_pe(file.read_some({0, 4 * kKiB}))) return std::nullopt;
  const Coff coff = read_coff(file);
  return Dll{path, coff.machine, read_imported_dlls(file, coff)};
}

/// Windows passes over a DLL for another processor, but stops at a broken one.
std::optional<Dll> try_file(const std::string& candidate, std::uint16_t machine) {
  const auto path = real_path(candidate);
  if (!path) return std::nullopt;
  const auto dll = guarded_or(std::optional<Dll>(), [&] { return read_dll(*path); });
  if (!dll) return Dll{*path};
  return dll->machine == machine ? dll : std::nullopt;
}

std::optional<Dll> search(const std::string& name, const std::vector<std::string>& folders,
                          std::uint16_t machine, bool is_plugin) {
  for (const std::string& folder : folders) {
    const std::string candidate = cat(folder, '/', name);
    std::optional<Dll> dll = try_file(candidate, machine);
    if (!dll) continue;
    // What the system's own DLLs need is the system's concern.
    if (candidate == system_library_path(name)) dll->imports.clear();
    return dll;
  }
  const auto added = is_plugin ? find_in_added_dll_folders(name) : std::nullopt;
  return added ? try_file(*added, machine) : std::nullopt;
}

}  // namespace

std::vector<Dependency> walk_imports(const std::string& path, bool is_plugin) {
  const auto root = read_dll(path);
  if (!root) return {};
  const std::vector<std::string> folders = folders_for(with_slashes(path), is_plugin);
  std::set<std::string> seen{lower(file_name(with_slashes(path)))};
  std::vector<Dependency> dependencies;
  for (std::deque<Dll> askers{*root}; !askers.empty(); askers.pop_front()) {
    const Dll& asker = askers.front();
    for (const auto& [name, lookup_table] : asker.imports) {
      // Such a name stands for a part of Windows, and for no file.
      const std::string key = lower(name);
      const bool is_api_set = starts_with(key, "api-ms-") || starts_with(key, "ext-ms-");
      if (is_api_set || !seen.insert(key).second) continue;
      check_library_count(dependencies.size());
      const SharedLibrary loaded = is_plugin ? SharedLibrary::find_loaded(name) : SharedLibrary();
      std::optional<std::string> found = loaded.handle != nullptr ? loaded.path() : std::nullopt;
      if (auto dll = found ? std::nullopt : search(name, folders, root->machine, is_plugin)) {
        found = dll->path;
        askers.push_back(std::move(*dll));
      }
      log::debug(asker.path, " needs ", name, ": ", found.value_or("not found"));
      dependencies.push_back({name, asker.path, found});
    }
  }
  return dependencies;
}

std::optional<std::string> find_plugin_dll(const std::string& name) {
  const SharedLibrary loaded = SharedLibrary::find_loaded(name);
  if (loaded.handle != nullptr) return loaded.path();
  for (const std::string& path : {path_beside(executable_path().value_or(""), name),
                                  system_library_path(name).value_or(name), name}) {
    if (is_regular_file(path)) return path;
  }
  return find_program(name);
}

}  // namespace cuprobe
