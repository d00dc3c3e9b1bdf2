// Follows needed libraries as the loader of glibc or musl does, without running anything.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/binary/elf.hpp"
#include "core/ldso/candidates.hpp"
#include "core/ldso/search.hpp"

namespace cuprobe {

/// Reads the file at a path that the search gave.
using OpenLibrary = std::function<LoadedFile(const std::string& path)>;
/// The OpenLibrary that reads from disk. The file's name is its real path.
LoadedFile open_library(const std::string& path);

/// Soname to path.
using LoadedLibraries = std::map<std::string, std::string>;

/// Everything that is loaded for `root`, in order. The libraries in `loaded` are there already.
std::vector<Dependency> walk_dependencies(LoadedFile root, const SystemSearch& system,
                                          const OpenLibrary& open,
                                          const LoadedLibraries& loaded = {});

/// What `dlopen` of `path` would need in a process that runs `program` and holds `loaded`.
Result<std::vector<Dependency>> find_plugin_dependencies(const std::string& path,
                                                         const std::string& program,
                                                         const LoadedLibraries& loaded);

}  // namespace cuprobe
