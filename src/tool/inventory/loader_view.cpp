// Searches for libraries as the dynamic linker would, among the files of one place.
#include "tool/inventory/loader_view.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/ldso/dependencies.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/inventory/host_file.hpp"

namespace cuprobe {
namespace {

/// The DLLs that come with Windows, Python or Microsoft's runtime, as globs in lower case.
constexpr std::string_view kSystemDlls =
    "api-ms-* ext-ms-* advapi32* bcrypt* cfgmgr32* comctl32* comdlg32* concrt* crypt32* d3d* "
    "dbghelp* "
    "dwmapi* dxgi* gdi32* imm32* iphlpapi* kernel32* msvcp* msvcr* mswsock* ntdll* ole32* "
    "oleaut32* "
    "opengl32* powrprof* psapi* python* rpcrt4* secur32* setupapi* shell32* shlwapi* ucrtbase* "
    "user32* "
    "userenv* vcomp* vcruntime* version.dll winhttp* wininet* winmm* ws2_32* wsock32*";

bool is_system_dll(std::string_view name) {
  return any(split(kSystemDlls, ' '),
             [&](std::string_view glob) { return glob_matches(glob, lower(name)); });
}

}  // namespace

LoaderView::LoaderView(const Inventory& inventory, Location top, bool sees_this_system)
    : top_(std::move(top)), sees_this_system_(sees_this_system) {
  for (const HostFile& file : inventory.host_files) {
    if (!file.location.lies_in(top_) || file.location.top() != top_) continue;
    files_.push_back(&file);
    if (top_.empty()) {
      on_disk_[file.location.text()] = &file;
      on_disk_.emplace(real_.of_file(file.location).text(), &file);
    } else {
      members_.nodes[std::string(file.location.path())].file = &file;
    }
  }
  for (const Link& link : inventory.links) {
    if (top_.empty() || !link.location.lies_in(top_) || link.location.top() != top_) continue;
    members_.nodes[std::string(link.location.path())].link_target =
        link.original ? link.original->loader_path() : link.target;
  }
  image_ = find_first(inventory.images, [&](const auto& image) { return image.top == top_; });
  // An exported container or a SquashFS image has no configuration, but it has its own libc.
  const auto is_libc = [](const HostFile* file) {
    return file->linkage.soname == "libc.so.6" && !contains(file->location.path(), "sysroot/");
  };
  is_image_ = !top_.empty() && (image_ != nullptr || any(files_, is_libc));
  search_.emplace(loader_system(inventory));
}

LoaderSystem LoaderView::loader_system(const Inventory& inventory) const {
  LoaderSystem system = sees_this_system_ && !is_image_ ? this_system() : LoaderSystem();
  system.exists = [this](const std::string& path) {
    return (!top_.empty() && (holds(path) || members_.has_folder(path))) ||
           (reaches_disk() && file_status(path));
  };
  if (!is_image_) return system;
  const auto is_arm = [](const HostFile* file) { return file->linkage.machine == kEmAarch64; };
  const auto on_arm = static_cast<std::size_t>(std::count_if(files_.begin(), files_.end(), is_arm));
  system.processor = on_arm * 2 > files_.size() ? "aarch64" : "x86_64";
  system.hwcaps = assumed_hwcaps(system.processor);
  system.library_path = variable("LD_LIBRARY_PATH").value_or("");
  system.preload = variable("LD_PRELOAD").value_or("");
  for (const LoaderCache& cache : inventory.loader_caches) {
    if (cache.location.top() == top_) system.cache = cache.bytes;
  }
  return system;
}

std::optional<std::string> LoaderView::variable(const std::string& name) const {
  if (image_ != nullptr) return image_->variable(name);
  return sees_this_system_ && !is_image_ ? environment_variable(name.c_str()) : std::nullopt;
}

const HostFile* LoaderView::file_at(const std::string& loader_path) {
  if (const HostFile* member = members_.file_at(loader_path)) return member;
  if (!reaches_disk()) return nullptr;
  // A link may be an input under its own name, as every file is in uv's symlink mode.
  constexpr int kMostLinks = 40;
  std::optional<std::string> step = loader_path;
  for (int links = 0; step && links < kMostLinks; ++links) {
    for (const std::string& spelling : {*step, real_.of_file(Location(*step)).text()}) {
      if (const auto known = on_disk_.find(spelling); known != on_disk_.end()) return known->second;
    }
    const auto target = link_target(*step);
    step = target ? std::optional(path_beside(*step, *target)) : std::nullopt;
  }
  const auto real = real_path(loader_path);
  if (!real) return nullptr;
  const auto [known, is_new] = on_disk_.emplace(*real, nullptr);
  if (!is_new) return known->second;
  if (auto file = read_host_file(*real)) {
    known->second = read_later_.emplace_back(std::make_unique<HostFile>(std::move(*file))).get();
  }
  return known->second;
}

const HostFile* LoaderView::file_at(const Location& location) {
  return location.top() == top_ ? file_at(location.loader_path()) : nullptr;
}

LoadedFile LoaderView::as_root(const HostFile& file) const {
  std::string path = file.location.loader_path();
  if (file.linkage.is_program && !file.location.is_packed()) path = real_path(path).value_or(path);
  return {file.location.text(), folder_of(path), file.linkage};
}

std::vector<Candidate> LoaderView::candidates(const HostFile& asker,
                                              const std::string& name) const {
  if (!asker.is_windows) {
    const LoadedFile file = as_root(asker);
    std::vector<Candidate> found = candidates_for(file, name, *search_, file.origin);
    if (sees_this_system_ || is_image_) return found;
    remove_where(found, [](const Candidate& candidate) { return candidate.via >= Via::cache; });
    return found;
  }
  // Python adds folders at run time, so this models no order.
  std::vector<Candidate> found{{path_beside(asker.location.loader_path(), name), Via::own_path}};
  if (!kIsWindows || !sees_this_system_) return found;
  std::vector<std::string> folders = folders_in("PATH");
  for (const std::string& toolkit : folders_in("CUDA_PATH")) {
    folders.insert(folders.end(), {toolkit + "/bin", toolkit + "/bin/x64"});
  }
  for (const std::string& folder : folders) {
    found.push_back({cat(folder, '/', name), Via::system_folder});
  }
  return found;
}

std::vector<LoaderView::Found> LoaderView::search(const HostFile& asker, const std::string& name) {
  const auto usable = [&](const Candidate& candidate) {
    const HostFile* file = file_at(candidate.path);
    return file != nullptr && file->linkage.machine == asker.linkage.machine ? file : nullptr;
  };
  std::vector<Found> found;
  for (const std::string& preload : search_->preloads()) {
    const std::vector<Candidate> paths = candidates(asker, preload);
    const HostFile* file = paths.empty() ? nullptr : usable(paths[0]);
    if (file != nullptr && file->linkage.soname == name) found.push_back({file, Via::preload});
  }
  for (const Candidate& candidate : candidates(asker, name)) {
    // Reading a library costs, and only the first and the file's own matter.
    if (!found.empty() && !is_own_path(candidate.via)) continue;
    if (const HostFile* file = usable(candidate)) found.push_back({file, candidate.via});
  }
  return found;
}

/// Without a Windows to ask, only the first folder of its search is known: that of the file itself.
std::vector<Dependency> LoaderView::dlls_beside(const HostFile& file) {
  const std::string folder = folder_of(file.location.text());
  std::map<std::string, std::string> paths;
  for (const std::string& name : list_folder(folder)) paths[lower(name)] = cat(folder, '/', name);
  std::vector<Dependency> dlls;
  std::vector<const HostFile*> loaded{&file};
  std::set<std::string> seen;
  for (std::size_t next = 0; next < loaded.size(); ++next) {
    for (const std::string& name : loaded[next]->linkage.needed) {
      if (!seen.insert(lower(name)).second) continue;
      const auto path = paths.find(lower(name));
      if (path == paths.end() && is_system_dll(name)) continue;
      Dependency& dll = dlls.emplace_back(Dependency{name, loaded[next]->location.text(), {}});
      if (path == paths.end()) continue;
      dll.path = path->second;
      if (const HostFile* found = file_at(path->second)) loaded.push_back(found);
    }
  }
  return dlls;
}

std::vector<Dependency> LoaderView::dependencies_of(const HostFile& file) {
  if (file.is_windows) {
    if (!top_.empty()) return {};
    if (!kIsWindows) return dlls_beside(file);
    auto found = find_dependencies(file.location.text());
    return found ? std::move(*found) : std::vector<Dependency>();
  }
  std::map<std::string, std::string> loader_paths;
  const OpenLibrary open = [&](const std::string& path) {
    const HostFile* member = members_.file_at(path);
    if (member == nullptr) return reaches_disk() ? open_library(path) : LoadedFile{path, "", {}};
    loader_paths[member->location.text()] = member->location.loader_path();
    return LoadedFile{member->location.text(), folder_of(path), member->linkage};
  };
  auto found = guarded_or(std::vector<Dependency>(),
                          [&] { return walk_dependencies(as_root(file), *search_, open); });
  for (Dependency& each : found) {
    const auto member = loader_paths.find(each.path.value_or(""));
    if (member != loader_paths.end()) each.path = member->second;
  }
  return found;
}

std::vector<Dependency> dependencies_of_members(const Inventory& inventory) {
  std::set<Location> tops;
  for (const HostFile& file : inventory.host_files) tops.insert(file.location.top());
  std::vector<Dependency> outside;
  std::set<std::string> seen;
  for (const Location& top : tops) {
    LoaderView view(inventory, top, true);
    for (const HostFile* file : view.files()) {
      // The others on disk were followed before they were read.
      if (top.empty() && (kIsWindows || !file->is_windows)) continue;
      for (Dependency& dependency : view.dependencies_of(*file)) {
        if (dependency.path && (view.is_image() || view.holds(*dependency.path))) continue;
        if (seen.insert(dependency.path.value_or(top.text() + dependency.name)).second) {
          outside.push_back(std::move(dependency));
        }
      }
    }
  }
  return outside;
}

}  // namespace cuprobe
