// Gives each file its package and its environment.
#include "tool/inventory/survey.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/package.hpp>
#include <cuprobe/result.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "core/driver/libcuda.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/location.hpp"
#include "tool/base/names.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/packages.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/inventory/import_path.hpp"
#include "tool/inventory/installers.hpp"
#include "tool/inventory/loader_view.hpp"
#include "tool/inventory/manifest.hpp"
#include "tool/inventory/surveyor.hpp"

namespace cuprobe {
namespace {

/// Installers keep unpacked packages here, which no Python imports. Within an image they would
/// otherwise be judged, old releases and all.
constexpr std::string_view kInstallerCaches =
    "*.cache/uv/* *.cache/rattler/* *conda*/pkgs/* *forge*/pkgs/* *mamba*/pkgs/*";

/// "venv/" for "venv/lib/python3.12/site-packages/", and for a folder of vendored packages in it.
std::optional<Location> prefix_above(Location folder) {
  std::optional<Location> prefix;
  for (; !folder.path().empty(); folder = folder.folder()) {
    if (!lies_in_python_packages(folder.name())) continue;
    prefix = folder.folder();
    if (starts_with(prefix->name(), "python") && !prefix->path().empty()) prefix = prefix->folder();
    if (starts_with(lower(prefix->name()), "lib") && !prefix->path().empty()) {
      prefix = prefix->folder();
    }
  }
  return prefix;
}

/// `root` is the package's, with its links resolved.
std::optional<Location> own_prefix_of(const Distribution& package, const Location& root) {
  if (!package.installed || package.kind == PackageKind::debian) return std::nullopt;
  const std::string path = root.text();
  if (package.kind == PackageKind::conda) {
    return root.is_packed() || is_folder(path + "conda-meta") ? std::optional(root) : std::nullopt;
  }
  if (auto prefix = prefix_above(root)) return prefix;
  // `pip install --target`. An unpacked wheel looks the same, but for the installer's mark.
  if (root.is_packed()) return std::nullopt;
  std::size_t distributions = 0;
  for (const std::string& name : list_folder(path)) {
    if (!ends_with(name, ".dist-info")) continue;
    if (++distributions > 1 || is_regular_file(cat(path, name, "/INSTALLER"))) return root;
  }
  return std::nullopt;
}

Version release_of(const SurveyedFile& file) {
  constexpr std::size_t kWholeRelease = 3;
  const std::string path = file.location.text();
  Version release(version_in_name(file.location.is_packed() ? path : real_path(path).value_or("")));
  if (release.size() >= kWholeRelease) return release;
  if (const auto& compiler = file.compiler) {
    return {compiler->release.major, compiler->release.minor, compiler->build};
  }
  return file.owner != nullptr && is_toolkit_wheel(file.owner->normal_name) ? file.owner->release()
                                                                            : Version();
}

bool lies_in_cmake_build(const Location& file) {
  constexpr int kDeepest = 4;
  std::string folder = folder_of(real_path(std::string(file.file_on_disk())).value_or(""));
  for (int depth = 0; depth < kDeepest && !file.is_packed(); ++depth, folder = folder_of(folder)) {
    if (is_regular_file(folder + "/CMakeCache.txt")) return true;
  }
  return false;
}

std::vector<PathEntry> entries_of(const char* variable) {
  std::string value = environment_variable(variable).value_or("");
  if (variable == "LD_PRELOAD"sv) std::replace(value.begin(), value.end(), ' ', ':');
  std::vector<PathEntry> entries;
  for (const std::string_view entry : split(value, ':')) {
    const std::string text(entry);
    if (!text.empty()) {
      entries.push_back(
          {text, real_path(text).value_or(text), is_regular_file(cat(text, '/', kLibcuda))});
    }
  }
  return entries;
}

template <class Record>
void drop_cached(std::vector<Record>& records) {
  remove_where(records, [](const Record& each) {
    return each.location.is_packed() && is_one_of(kInstallerCaches, each.location.path());
  });
}

/// A folder within an environment, a process's modules and a program's libraries have their
/// metadata somewhere above them. A file that is named by itself is judged by itself.
std::vector<Manifest> take_manifests(Inventory& inventory, const Inputs& inputs) {
  std::vector<Manifest> manifests = std::move(inventory.manifests);
  // In an archive, metadata too may be a hard link.
  std::map<Location, std::size_t> places;
  for (std::size_t i = 0; i < manifests.size() && !inventory.links.empty(); ++i) {
    places[manifests[i].location] = i;
  }
  for (const Link& link : inventory.links) {
    const auto original = link.original ? places.find(*link.original) : places.end();
    if (original == places.end() ||
        manifest_kind(link.location) != manifests[original->second].kind) {
      continue;
    }
    manifests.emplace_back(Manifest(manifests[original->second])).location = link.location;
  }
  drop_cached(manifests);
  inventory.manifests.clear();
  std::copy_if(manifests.begin(), manifests.end(), std::back_inserter(inventory.manifests),
               [](const Manifest& each) { return each.damage.has_value(); });

  std::vector<std::string> paths = inputs.paths;
  remove_where(paths, [&](const std::string& path) {
    // An environment is whole by itself, whatever it lies within.
    const auto is_its_prefix = [&](const auto& python) {
      return python->real_prefix == real_path(path).value_or("") + '/';
    };
    return !is_folder(path) || any(inventory.pythons, is_its_prefix);
  });
  for (const CodeFile& file : inventory.code) {
    if ((inputs.pid || inputs.dependencies) && !file.location.is_packed()) {
      paths.push_back(file.binary.path);
    }
  }
  paths.insert(paths.end(), inventory.followed.begin(), inventory.followed.end());
  for (Manifest& above : manifests_above(paths)) manifests.push_back(std::move(above));
  return manifests;
}

}  // namespace

Surveyor::Surveyor(Inventory inventory, const Inputs& inputs, Destination destination)
    : inventory_(std::move(inventory)),
      inputs_(inputs),
      index_(take_manifests(inventory_, inputs)) {
  survey_.excludes = inputs.excludes;
  survey_.is_local = destination == Destination::this_machine;
  survey_.is_process = inputs.pid.has_value();
  survey_.images = inventory_.images;
  survey_.unread = inventory_.unread;
  survey_.library_path = entries_of("LD_LIBRARY_PATH");
  survey_.preloads = entries_of("LD_PRELOAD");
  survey_.working_folder = real_.of(Location("./")).text();
  // Where several Pythons import from one folder, it goes with the first, whatever their order was.
  std::sort(inventory_.pythons.begin(), inventory_.pythons.end(),
            [](const auto& a, const auto& b) { return a->real_prefix < b->real_prefix; });
}

Survey Surveyor::finish() && {
  for (const auto& python : inventory_.pythons) index_.add_editable_folders(*python);
  for (Distribution& package : index_.packages) {
    if (!package.installed) continue;
    package.environment =
        environment_around(package.root, own_prefix_of(package, real_.of(package.root)));
  }
  add_other_names();
  add_code();
  for (const HostFile& file : inventory_.host_files) surveyed(file).is_input = true;
  list_libraries();
  for (const HostFile& file : inventory_.host_files) {
    if (!survey_.is_process) add_needs(file);
    if (file.compiler && file.compiler->kind == Compiler::Kind::ptxas) add_triton_use(file);
    if (!file.compat_branches.empty()) add_compat_library(file);
  }
  if (!survey_.is_process) add_missing_dependencies();
  add_what_was_not_read();
  survey_.packages = std::move(index_.packages);
  return std::move(survey_);
}

LoaderView& Surveyor::view_of(const HostFile& file) {
  const Location top = file.location.top();
  const bool sees_this_system = inputs_.dependencies || (survey_.is_local && top.empty());
  return views_.try_emplace(top, inventory_, top, sees_this_system).first->second;
}

const PythonEnvironment* Surveyor::environment_at(const std::optional<Location>& prefix) {
  if (!prefix) return nullptr;
  const PythonEnvironment*& known = environments_[*prefix];
  if (known != nullptr) return known;
  const auto* python = find_first(
      inventory_.pythons, [&](const auto& each) { return Location(each->real_prefix) == *prefix; });
  PythonEnvironment& environment = survey_.environments.emplace_back(
      describe_environment(*prefix, python != nullptr ? (*python)->python : Version()));
  if (python == nullptr && !prefix->is_packed()) {
    environment.sees_unread_packages =
        venv_setting(prefix->text(), "include-system-site-packages") == "true";
  }
  return known = &environment;
}

/// A folder is of the environment that it lies in, unless only another Python's path led to it.
const PythonEnvironment* Surveyor::environment_around(const Location& folder,
                                                      const std::optional<Location>& own_prefix) {
  const auto is_own = [&](const auto& python) {
    return Location(python->real_prefix) == own_prefix;
  };
  const auto imports_from_it = [&](const auto& python) {
    return any(python->folders, [&](const ImportFolder& each) {
      const bool is_module =
          each.kind == ImportFolder::Kind::package && folder == Location(each.path).folder();
      return is_module || folder.lies_in(Location(each.path + '/'));
    });
  };
  const auto* python =
      any(inventory_.pythons, is_own) ? nullptr : find_first(inventory_.pythons, imports_from_it);
  return environment_at(python != nullptr ? Location((*python)->real_prefix) : own_prefix);
}

const PythonEnvironment* Surveyor::environment_of(const Location& file,
                                                  const Ownership& ownership) {
  if (ownership.owner != nullptr) return ownership.owner->environment;
  return environment_around(file.folder(), prefix_above(real_.of(file.folder())));
}

SurveyedFile& Surveyor::surveyed(const HostFile& host) {
  SurveyedFile*& known = surveyed_[&host];
  if (known != nullptr) return *known;
  SurveyedFile& file = *(known = &survey_.files.emplace_back());
  static_cast<HostFile&>(file) = host;
  static_cast<Ownership&>(file) = index_.ownership_of(host.location, host.size_bytes);
  file.environment = environment_of(host.location, file);
  file.in_image = host.location.is_packed() && view_of(host).is_image();
  if (const auto code = code_at_.find(host.location); code != code_at_.end()) {
    file.code = code->second;
  }
  if (find_cuda_library(host.library_name()) != nullptr) {
    file.release = release_of(file);
    file.real_folder = normal_path(real_.of(host.location.folder()).loader_path());
  }
  return file;
}

/// A file was read once, whatever its names. Each package that has it under one needs it.
void Surveyor::add_other_names() {
  std::map<Location, std::size_t> code, hosts;
  for (std::size_t i = 0; i < inventory_.code.size(); ++i) code[inventory_.code[i].location] = i;
  for (std::size_t i = 0; i < inventory_.host_files.size(); ++i) {
    hosts[inventory_.host_files[i].location] = i;
  }
  const auto is_a_file_of_its_own = [&](const Link& link) {
    if (!link.original || code.count(*link.original) + hosts.count(*link.original) == 0) {
      return false;
    }
    const Ownership own = index_.ownership_of(link.location),
                    first = index_.ownership_of(*link.original);
    const PythonEnvironment* environment = environment_of(link.location, own);
    // Within one environment, a symbolic link is only another name for a library, such as its
    // soname.
    if (!link.target.empty()) {
      return environment != nullptr && environment != environment_of(*link.original, first);
    }
    return environment != nullptr || own.owner != nullptr || first.owner != nullptr;
  };
  std::vector<Link> kept;
  for (Link& link : inventory_.links) {
    if (!is_a_file_of_its_own(link)) {
      kept.push_back(std::move(link));
      continue;
    }
    if (const auto file = code.find(*link.original); file != code.end()) {
      inventory_.code.push_back({link.location, inventory_.code[file->second].binary});
      inventory_.code.back().binary.path = link.location.text();
    }
    if (const auto file = hosts.find(*link.original); file != hosts.end()) {
      inventory_.host_files.emplace_back(HostFile(inventory_.host_files[file->second])).location =
          link.location;
    }
  }
  inventory_.links = std::move(kept);
  drop_cached(inventory_.code);
  drop_cached(inventory_.host_files);
}

void Surveyor::add_code() {
  survey_.code.reserve(inventory_.code.size());
  for (CodeFile& read : inventory_.code) {
    SurveyedCode& file = survey_.code.emplace_back();
    static_cast<CodeFile&>(file) = std::move(read);
    if (!has_device_code(file.binary)) continue;
    static_cast<Ownership&>(file) = index_.ownership_of(file.location);
    file.is_in_cmake_build =
        (file.owner == nullptr || file.owner->is_editable) && lies_in_cmake_build(file.location);
    code_at_[file.location] = &file.binary;
  }
}

void Surveyor::add_what_was_not_read() {
  for (const Manifest& manifest : inventory_.manifests) {
    survey_.damaged_metadata.push_back(
        {ErrorCode::damaged, manifest.location.text(), *manifest.damage});
  }
  // What a package lists is known by its name, since links may lead to it from anywhere.
  std::set<std::pair<const Distribution*, std::string_view>> read;
  std::set<std::string_view> linked;
  for (const SurveyedFile& file : survey_.files) {
    for (const Distribution* package : file.claimants) {
      if (file.is_input) read.emplace(package, file.location.name());
    }
  }
  for (const Link& link : inventory_.links) linked.insert(link.location.name());
  std::vector<Location> walked;
  for (const std::string& input : inputs_.paths) {
    walked.push_back(real_.of(Location(with_slashes(input) + '/')));
  }
  for (const auto& python : inventory_.pythons) {
    for (const ImportFolder& folder : python->folders) {
      walked.push_back(real_.of(Location(folder.path + '/')));
    }
  }
  for (Distribution& package : index_.packages) {
    for (const ListedLibrary& library : package.libraries) {
      if (read.count({&package, library.location.name()}) > 0) continue;
      const bool is_absent = !library.location.is_packed() && !file_status(library.location.text());
      if (is_absent && package.is_carried) continue;
      const Location place = Location(package.real_root) + library.path;
      if (is_absent && any(walked, [&](const Location& folder) { return place.lies_in(folder); })) {
        package.absent_libraries.push_back(library);
      }
      package.has_unread_library |= is_absent || linked.count(library.location.name()) == 0;
    }
  }
}

Survey survey_of(Inventory inventory, const Inputs& inputs, Destination destination) {
  return Surveyor(std::move(inventory), inputs, destination).finish();
}

}  // namespace cuprobe
