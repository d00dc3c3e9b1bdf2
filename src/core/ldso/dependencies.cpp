// Walks from a file through the libraries that it needs, in the loader's order.
#include "core/ldso/dependencies.hpp"

#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/log.hpp"
#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/ldso/candidates.hpp"
#include "core/ldso/imports.hpp"
#include "core/ldso/search.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

class Walk {
 public:
  Walk(const SystemSearch& system, const OpenLibrary& open, const LoadedLibraries& loaded)
      : system_(system), open_(open), loaded_(loaded) {}

  std::vector<Dependency> from(LoadedFile root) && {
    // A file that needs nothing may be a static program, which no loader ever sees.
    if (!root.linkage || (root.linkage->needed.empty() && root.linkage->auxiliary.empty())) {
      return {};
    }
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
