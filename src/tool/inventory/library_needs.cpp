// Finds the copy of each of CUDA's libraries that a file will get.
#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/inspect.hpp>
#include <cuprobe/version.hpp>

#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/compat/remedy.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/location.hpp"
#include "tool/base/names.hpp"
#include "tool/base/requirement.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/loader_view.hpp"
#include "tool/inventory/surveyor.hpp"

namespace cuprobe {
namespace {

/// The toolkit's stubs are for the linker alone.
bool is_stub(const Location& file) { return file.folder().name() == "stubs"; }

/// The requirements of the extra that brings a package's libraries.
std::vector<const Requirement*> library_requirements_of(const Distribution& package) {
  std::vector<const Requirement*> listed;
  for (const Requirement& each : package.requirements) {
    if (is_one_of(kLibraryExtras, each.for_extra)) listed.push_back(&each);
  }
  return listed;
}

std::optional<CudaVersion> cuda_of(const NameOpener& opener, const SurveyedFile& file) {
  const Distribution& package = *file.owner;
  if (opener.cuda_source == NameOpener::CudaSource::always_11) return CudaVersion{11, 8};
  if (opener.cuda_source == NameOpener::CudaSource::its_code) {
    return newest_toolkit(*file.code).value_or(CudaVersion{12, 0});
  }
  if (package.cuda) return package.cuda;
  std::optional<int> major = cuda_major_in_package_name(package.normal_name);
  for (const Requirement* each : library_requirements_of(package)) {
    if (!major) major = cuda_major_in_package_name(each->name);
  }
  // The minor version is in few names, and any late one gives those.
  return major ? std::optional(CudaVersion{*major, 8}) : std::nullopt;
}

/// The libraries that a package opens by name. Where its extra lists some, they are those.
std::vector<std::string> names_opened_by(const SurveyedFile& file) {
  const Distribution& package = *file.owner;
  const NameOpener& opener = *find_name_opener(package.normal_name, package.release());
  const auto cuda = cuda_of(opener, file);
  int cudnn_major = package.cudnn_major.value_or(opener.cudnn_major);
  std::vector<const NvidiaLibrary*> libraries;
  for (const Requirement* each : library_requirements_of(package)) {
    for (const NvidiaLibrary* library : libraries_brought_by(*each)) {
      libraries.push_back(library);
      const bool wants_cudnn_8 =
          is_one_of("*>=8* *==8*", each->specifier) && is_versioned_by_soname(*library);
      if (wants_cudnn_8) cudnn_major = 8;
    }
  }
  const bool is_listed =
      !libraries.empty() || (opener.cuda_source == NameOpener::CudaSource::stated && !package.cuda);
  for (const std::string_view stem :
       is_listed ? std::vector<std::string_view>() : split(opener.stems, ' ')) {
    libraries.push_back(find_cuda_library(cat("lib", stem)));
  }
  std::vector<std::string> names;
  for (const NvidiaLibrary* library : libraries) {
    const std::string name =
        cuda ? library_name_for(*library, *cuda, library->product == "cuDNN" ? cudnn_major : 0,
                                file.is_windows)
             : "";
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

}  // namespace

void Surveyor::list_libraries() {
  const auto add = [&](std::string_view name, const Location& location) {
    if (is_library_name(name) && !is_stub(location)) by_name_.emplace(lower(name), location);
  };
  for (const SurveyedFile& file : survey_.files) {
    add(file.location.name(), file.location);
    if (file.linkage.soname) add(*file.linkage.soname, file.location);
    const NameOpener* opener =
        file.owner != nullptr && file.code != nullptr
            ? find_name_opener(file.owner->normal_name, file.owner->release())
            : nullptr;
    if (opener == nullptr || !glob_matches(opener->anchor, file.location.name())) continue;
    // Any one file can stand for the package, so long as it is the same one however it is read.
    const SurveyedFile*& known = openers_[file.owner];
    if (known == nullptr || std::pair(file.size_bytes, file.path_in_package) >
                                std::pair(known->size_bytes, known->path_in_package)) {
      known = &file;
    }
  }
  for (const Link& link : inventory_.links) add(link.location.name(), link.location);
  // Only a part of an environment may have been read.
  for (const Distribution& package : index_.packages) {
    for (const ListedLibrary& library : package.libraries) {
      add(library.location.name(), library.location);
    }
  }
  if (!survey_.is_local || openers_.empty()) return;
  std::vector<std::string> toolkits = folders_in("CUDA_PATH");
  if (kIsLinux) toolkits.emplace_back("/usr/local/cuda");
  for (const std::string& toolkit : toolkits) {
    for (std::string& name : list_folder(toolkit + (kIsWindows ? "/bin" : "/lib64"))) {
      in_toolkit_.insert(std::move(name));
    }
  }
}

void Surveyor::add_needs(const HostFile& host) {
  if (is_stub(host.location)) return;
  SurveyedFile& file = surveyed(host);
  std::vector<std::string> names = host.linkage.needed;
  const auto add_opened = [&](const std::string& name) {
    if (!includes(names, name)) names.push_back(name);
  };
  for (const std::string& part : parts_opened_by(host.library_name())) add_opened(part);
  const auto opener = openers_.find(file.owner);
  const bool opens_by_name = opener != openers_.end() && opener->second == &file;
  for (const std::string& name :
       opens_by_name ? names_opened_by(file) : std::vector<std::string>()) {
    add_opened(name);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (find_cuda_library(names[i]) == nullptr) continue;
    Need need = resolve(host, names[i]);
    need.is_opened_later = i >= host.linkage.needed.size();
    const bool looks_in_toolkit =
        opens_by_name && need.is_opened_later && !file.location.is_packed() &&
        loads_wheels_by_path(file.owner->normal_name, file.owner->release());
    if (need.copies.empty() && looks_in_toolkit && in_toolkit_.count(need.name) > 0) continue;
    if (need.copies.empty()) add_other_majors(host, need);
    file.needs.push_back(std::move(need));
  }
}

/// The libraries of that name that are installed with `user`, wherever the dynamic linker would
/// look.
Surveyor::HostFileList Surveyor::installed_copies(const HostFile& user, const std::string& name) {
  HostFileList copies;
  const PythonEnvironment* environment = surveyed(user).environment;
  const bool is_packed = user.location.is_packed();
  if (environment == nullptr && !is_packed) return copies;
  for (auto [entry, end] = by_name_.equal_range(lower(name)); entry != end; ++entry) {
    const HostFile* copy = view_of(user).file_at(entry->second);
    if (copy == nullptr || copy->linkage.machine != user.linkage.machine) continue;
    // In an image, the command that starts it may put any folder on the dynamic linker's path.
    const PythonEnvironment* other = is_packed ? nullptr : surveyed(*copy).environment;
    if ((other == nullptr || other == environment) && !includes(copies, copy)) {
      copies.push_back(copy);
    }
  }
  std::sort(copies.begin(), copies.end(),
            [](const HostFile* a, const HostFile* b) { return a->location < b->location; });
  return copies;
}

const std::vector<Surveyor::Pin>& Surveyor::pins_of(LoaderView& view, const std::string& name) {
  const auto [known, is_new] = pins_.try_emplace({&view, name});
  if (!is_new) return known->second;
  for (const HostFile* file : view.files()) {
    const Linkage& linkage = file->linkage;
    const bool is_loaded = includes(linkage.needed, name);
    const bool hands_down =
        linkage.rpath && (linkage.is_program || any(linkage.needed, find_cuda_library));
    if (!is_loaded && !hands_down) continue;
    const auto found = view.search(*file, name);
    if (!found.empty() && is_own_path(found[0].via)) {
      known->second.push_back({file, found[0].file, is_loaded});
    }
  }
  return known->second;
}

void Surveyor::add_copy(const HostFile* copy, std::vector<const SurveyedFile*>& copies) {
  if (!includes(copies, &surveyed(*copy))) copies.push_back(&surveyed(*copy));
}

/// A soname is loaded once. PyTorch's RPATH brings in its own cuBLAS before cuSOLVER asks for
/// one.
void Surveyor::add_loaded_by_others(const SurveyedFile& user, LoaderView& view, Need& need) {
  for (const Pin& pin : pins_of(view, need.name)) {
    const SurveyedFile& other = surveyed(*pin.by);
    if (other.environment != user.environment || (!pin.is_loaded && user.linkage.runpath)) continue;
    add_copy(pin.copy, need.copies);
    need.is_in_reach |= other.owner == user.owner;
  }
}

/// The copy that `user` comes with, where a variable has put `found[0]` first.
const HostFile* Surveyor::own_copy(const HostFile& user, const std::string& name,
                                   const std::vector<LoaderView::Found>& found) {
  const auto* own = find_first(found, [](const auto& each) { return is_own_path(each.via); });
  if (own != nullptr) return own->file;
  const PythonEnvironment* environment = surveyed(user).environment;
  if (environment == nullptr || surveyed(*found[0].file).environment == environment) return nullptr;
  for (const HostFile* copy : installed_copies(user, name)) {
    if (surveyed(*copy).environment == environment) return copy;
  }
  return nullptr;
}

Need Surveyor::resolve(const HostFile& user, const std::string& name) {
  LoaderView& view = view_of(user);
  const std::vector<LoaderView::Found> found = view.search(user, name);
  Need need;
  need.name = name;
  need.is_in_reach = !found.empty();
  if (!found.empty()) {
    add_copy(found[0].file, need.copies);
    need.via = found[0].via;
    if (is_own_path(*need.via)) return need;
  }
  if (need.via == Via::preload || need.via == Via::library_path) {
    if (need.via != Via::preload) add_loaded_by_others(surveyed(user), view, need);
    const HostFile* own = need.copies.size() == 1 ? own_copy(user, name, found) : nullptr;
    if (own != nullptr && own != found[0].file) need.hidden = &surveyed(*own);
    return need;
  }
  // Python's frameworks load NVIDIA's wheels by their paths, before the system is searched.
  const HostFileList installed = installed_copies(user, name);
  if (!installed.empty() && !view.is_image()) {
    need.copies.clear();
    need.via.reset();
  }
  for (const HostFile* copy : installed) add_copy(copy, need.copies);
  add_loaded_by_others(surveyed(user), view, need);
  const auto has_it = [&](const std::string& folder) {
    return is_regular_file(cat(folder, '/', name));
  };
  // Whoever sets the variable here will set it on the other machine too.
  need.is_in_reach |= !user.location.is_packed() && any(folders_in("LD_LIBRARY_PATH"), has_it);
  return need;
}

void Surveyor::add_other_majors(const HostFile& user, Need& need) {
  const std::string stem = lower(stem_of(need.name));
  for (auto entry = by_name_.lower_bound(stem);
       entry != by_name_.end() && starts_with(entry->first, stem); ++entry) {
    if (stem_of(entry->first) != stem || version_in_name(entry->first).size() != 1) continue;
    for (const HostFile* copy : installed_copies(user, entry->first)) {
      add_copy(copy, need.other_majors);
    }
  }
}

void Surveyor::add_missing_dependencies() {
  std::set<std::string> not_found;  // Less those that the user has excluded.
  for (const Dependency& dependency : inventory_.not_found) not_found.insert(dependency.name);
  if (not_found.empty()) return;
  // A library that only a program's RPATH completes is judged within that program.
  HostFileList files;
  for (const HostFile& file : inventory_.host_files) files.push_back(&file);
  std::stable_partition(files.begin(), files.end(),
                        [](const HostFile* file) { return file->linkage.is_program; });
  std::set<const HostFile*> loaded;
  std::map<std::string, Dependency> for_programs, possibly_missing;
  for (const HostFile* file : files) {
    if (loaded.count(file) > 0) continue;
    LoaderView& view = view_of(*file);
    const bool is_packed = file->location.is_packed();
    // A package by itself is installed beside what it needs, as a library is loaded into it.
    const bool stands_alone = file->linkage.is_program && (!is_packed || view.is_image()) &&
                              (survey_.is_local || inputs_.dependencies) &&
                              file->is_windows == kIsWindows;
    const bool has_own_driver = !survey_.is_local || view.is_image();
    for (const Dependency& needed : view.dependencies_of(*file)) {
      if (needed.path && (!is_packed || view.holds(*needed.path))) {
        loaded.insert(view.file_at(*needed.path));
      }
      if (needed.path || not_found.count(needed.name) == 0) continue;
      if (has_own_driver && is_driver_library(needed.name)) continue;
      if (stands_alone) {
        for_programs.emplace(needed.name, needed);
      } else if (surveyed(*file).environment == nullptr ||
                 installed_copies(*file, needed.name).empty()) {
        possibly_missing.emplace(needed.name, needed);
      }
    }
  }
  for (const auto& [name, needed] : for_programs) survey_.missing_for_programs.push_back(needed);
  for (const auto& [name, needed] : possibly_missing) survey_.possibly_missing.push_back(needed);
}

}  // namespace cuprobe
