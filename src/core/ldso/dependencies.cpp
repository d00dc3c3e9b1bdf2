#include "core/ldso/dependencies.hpp"

#include <deque>
#include <set>

#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

// A Windows module's imports, followed as Windows would.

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

/// Everything that is loaded for the module at `path`, short of what the system's DLLs need.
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

// The search of glibc and musl.

/// A program's $ORIGIN follows links, and a library's does not.
LoadedFile open_root(const std::string& path) {
  LoadedFile root{path, folder_of(path), read_linkage(path)};
  if (root.linkage && root.linkage->is_program) {
    root.origin = folder_of(real_path(path).value_or(path));
  }
  return root;
}

/// Alpine gives musl a soname, and other distributions leave it the name of its file.
bool is_for_musl(const LoadedFile& file) {
  const auto is_musl = [](const std::string& name) {
    return name == "libc.so" || starts_with(name, "libc.musl-") || starts_with(name, "ld-musl-");
  };
  return file.led_to_by_musl || (file.linkage && any(file.linkage->needed, is_musl));
}

/// Its own folders, then those that it inherits.
std::vector<std::string> rpath_of(const LoadedFile& file, const SystemSearch& system) {
  std::vector<std::string> folders;
  if (file.linkage) folders = system.expand(file.linkage->rpath.value_or(""), file.origin);
  if (file.linkage && file.linkage->runpath && is_for_musl(file)) {
    folders = system.expand(*file.linkage->runpath, file.origin);
  }
  for (const std::string& folder : file.inherited_rpath) {
    if (!includes(folders, folder)) folders.push_back(folder);
  }
  return folders;
}

class Walk {
 public:
  Walk(const SystemSearch& system, const OpenLibrary& open, const LoadedLibraries& loaded)
      : system_(system), open_(open), loaded_(loaded) {}

  std::vector<Dependency> from(LoadedFile root) && {
    // A file that needs nothing may be a static program, which no loader ever sees.
    if (!root.linkage || (root.linkage->needed.empty() && root.linkage->auxiliary.empty()))
      return {};
    keep(std::move(root));
    if (loaded_.empty()) {  // A running process has its preloads already.
      for (const std::string& name : system_.preloads()) load(files_[0], name, Need::optional);
    }
    // The list grows meanwhile. NOLINTNEXTLINE(modernize-loop-convert)
    for (std::size_t next = 0; next < files_.size(); ++next) {
      const LoadedFile& asker = files_[next];
      for (const std::string& name : asker.linkage->needed) load(asker, name, Need::required);
      for (const std::string& name : asker.linkage->auxiliary) load(asker, name, Need::optional);
    }
    return std::move(dependencies_);
  }

 private:
  enum class Need { required, optional };

  void keep(LoadedFile file) {
    if (!file.linkage) return;
    if (file.linkage->soname) names_.insert(*file.linkage->soname);
    files_.push_back(std::move(file));
  }

  std::optional<LoadedFile> search(const LoadedFile& asker, const std::string& name) const {
    for (const Candidate& candidate : candidates_for(asker, name, system_, files_[0].origin)) {
      LoadedFile file = open_(candidate.path);
      // The loader passes over a library for another processor, but stops at a broken one.
      if (file.linkage && file.linkage->machine != asker.linkage->machine) continue;
      log::debug(asker.name, " needs ", candidate.path, ", found through ", candidate.via);
      file.inherited_rpath = rpath_of(asker, system_);
      file.led_to_by_musl = is_for_musl(asker);
      return file;
    }
    return std::nullopt;
  }

  void load(const LoadedFile& asker, const std::string& name, Need need) {
    if (names_.count(name) > 0) return;
    check_library_count(dependencies_.size());
    if (const auto present = loaded_.find(name); present != loaded_.end()) {
      names_.insert(name);
      return dependencies_.push_back({name, asker.name, present->second});
    }
    auto file = search(asker, name);
    if (need == Need::optional && !(file && file->linkage)) return;
    names_.insert(name);
    if (!file) return dependencies_.push_back({name, asker.name, std::nullopt});
    // One file is loaded once, whatever names lead to it.
    if (!paths_.insert(file->name).second) return;
    dependencies_.push_back({name, asker.name, file->name});
    keep(std::move(*file));
  }

  const SystemSearch& system_;
  const OpenLibrary& open_;
  const LoadedLibraries& loaded_;
  std::deque<LoadedFile> files_;
  std::set<std::string> names_;
  std::set<std::string> paths_;
  std::vector<Dependency> dependencies_;
};

}  // namespace

LoadedFile open_library(const std::string& path) {
  return {real_path(path).value_or(path), folder_of(path),
          guarded_or(std::optional<Linkage>(), [&] { return read_linkage(path); })};
}

std::vector<Candidate> candidates_for(const LoadedFile& asker, const std::string& name,
                                      const SystemSearch& system,
                                      const std::string& program_origin) {
  if (!asker.linkage) return system.candidates(name, {}, {}, program_origin);
  if (contains(name, "/")) {
    const std::string path = system.expand(name, asker.origin).front();
    if (!system.exists(path)) return {};
    return {{path, Via::own_path}};
  }
  if (is_for_musl(asker)) return system.musl_candidates(name, rpath_of(asker, system));
  // A RUNPATH switches off the inherited RPATHs too.
  const auto& runpath = asker.linkage->runpath;
  std::vector<Candidate> found =
      system.candidates(name, runpath ? std::vector<std::string>() : rpath_of(asker, system),
                        system.expand(runpath.value_or(""), asker.origin), program_origin);
  if (asker.linkage->skips_system_folders) {
    remove_where(found, [&](const Candidate& candidate) {
      return candidate.via >= Via::cache && system.is_system_path(candidate.path);
    });
  }
  return found;
}

std::vector<Candidate> candidates_for(const std::string& path, const std::string& name,
                                      const SystemSearch& system) {
  const auto file = guarded(path, [&] { return open_root(path); });
  return file ? candidates_for(*file, name, system, file->origin) : std::vector<Candidate>();
}

std::vector<Dependency> walk_dependencies(LoadedFile root, const SystemSearch& system,
                                          const OpenLibrary& open, const LoadedLibraries& loaded) {
  return Walk(system, open, loaded).from(std::move(root));
}

Result<std::vector<Dependency>> find_dependencies(const std::string& path) {
  return guarded(path, [&] {
    if (kIsWindows && !read_linkage(path)) return walk_imports(path, /*is_plugin=*/false);
    return walk_dependencies(open_root(path), SystemSearch(), open_library);
  });
}

Result<std::vector<Dependency>> find_plugin_dependencies(const std::string& path,
                                                         const std::string& program,
                                                         const LoadedLibraries& loaded) {
  return guarded(path, [&] {
    if (kIsWindows) return walk_imports(path, /*is_plugin=*/true);
    const SystemSearch system;
    LoadedFile plugin = open_root(path);
    if (const auto host = guarded(program, [&] { return open_root(program); })) {
      plugin.inherited_rpath = rpath_of(*host, system);
      plugin.led_to_by_musl = is_for_musl(*host);
    }
    return walk_dependencies(std::move(plugin), system, open_library, loaded);
  });
}

}  // namespace cuprobe
