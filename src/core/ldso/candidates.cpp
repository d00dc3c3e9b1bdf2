// Applies a file's own RPATH, RUNPATH and flags to the system's search.
#include "core/ldso/candidates.hpp"

#include <optional>
#include <string>
#include <vector>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/ldso/search.hpp"
#include "core/os/files.hpp"

namespace cuprobe {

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

}  // namespace cuprobe
