// Works `sys.path` out as Python's `site` module does, and what its earlier folders hide.
#include "tool/inventory/import_path.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/names.hpp"
#include "tool/base/requirement.hpp"
#include "tool/inventory/manifest.hpp"
#include "tool/inventory/pth_files.hpp"

namespace cuprobe {
namespace {

using Paths = std::vector<std::string>;
using FolderKind = ImportFolder::Kind;

/// Conda's base environment keeps the others, and its downloads, within itself.
constexpr std::string_view kCondaStores[] = {"envs", "pkgs", "conda-bld"};

/// Unknown for Windows's `Lib/site-packages`, and for Debian's `python3/dist-packages`.
Version python_of_packages(const std::string& folder) {
  const std::string above = folder_of(folder);
  std::string_view name = file_name(above);
  const Version version = consume(name, "python") ? Version::of(name) : Version();
  return version.size() == 2 ? version : Version();
}

bool is_for_other_python(const std::string& folder, const Version& python) {
  const Version own = python_of_packages(folder);
  return python.is_known() && own.is_known() && own != python;
}

Paths packages_for(const Version& python, const std::string& prefix) {
  Paths folders = package_folders(prefix);
  remove_where(folders,
               [&](const std::string& folder) { return is_for_other_python(folder, python); });
  return folders;
}

/// Debian's Python keeps what pip installs apart from what apt does, and puts it first.
Paths system_packages(const Version& python, const std::string& base) {
  Paths folders = packages_for(python, base + "/local");
  remove_where(folders,
               [](const std::string& folder) { return !ends_with(folder, "dist-packages"); });
  for (std::string& folder : packages_for(python, base)) folders.push_back(std::move(folder));
  return folders;
}

/// Where `pip install --user` installs.
Paths user_packages(const Version& python) {
  if (!python.is_known() || !environment_variable("PYTHONNOUSERSITE").value_or("").empty()) {
    return {};
  }
  std::string base = with_slashes(environment_variable("PYTHONUSERBASE").value_or(""));
  if (base.empty()) {
    base = with_slashes(environment_variable(kIsWindows ? "APPDATA" : "HOME").value_or("")) +
           (kIsWindows ? "/Python" : "/.local");
  }
  const std::string folder = kIsWindows
                                 ? cat(base, "/Python", python[0], python[1], "/site-packages")
                                 : cat(base, "/lib/python", python, "/site-packages");
  return is_folder(folder) ? Paths{folder} : Paths();
}

class PathBuilder {
 public:
  PathBuilder(const std::string& prefix, Version python)
      : path_{prefix, real_path(prefix).value_or(prefix), std::move(python)} {
    if (!ends_with(path_.real_prefix, "/")) path_.real_prefix += '/';
  }

  void add_pythonpath() {
    for (const std::string& folder : folders_in("PYTHONPATH")) {
      if (!folder.empty()) {
        add({folder,
             holds_installed_packages(folder) ? FolderKind::packages : FolderKind::project});
      }
    }
  }

  /// Each is followed by what its `.pth` files add.
  void add_sites(const Paths& sites) {
    for (const std::string& site : sites) {
      add({site});
      if (!sites_.insert(real_path(site).value_or(site)).second) continue;
      const PthFiles added = read_pth_files(site);
      for (const ImportFolder& folder : added.folders) add(folder);
      add_sites(added.sites);
    }
  }

  void hide(std::string path) { path_.hidden.insert(std::move(path)); }

  ImportPath finish() && {
    if (path_.folders.size() > 1) hide_what_is_shadowed();
    return std::move(path_);
  }

 private:
  void add(ImportFolder folder) {
    while (folder.path.size() > 1 && ends_with(folder.path, "/")) folder.path.pop_back();
    const auto real = real_path(folder.path);
    if (!real) return;
    // A package may add one of its own folders, which is read with the rest of it.
    const auto holds_it = [&](const std::string& site) { return starts_with(*real, site + '/'); };
    if (!any(sites_, holds_it) && seen_.insert(*real).second) {
      path_.folders.push_back(std::move(folder));
    }
  }

  /// A namespace package hides nothing, since Python joins all the folders of its name.
  static bool is_importable(const std::string& path) {
    return is_regular_file(path + "/__init__.py") || is_one_of("*.py *.so *.pyd", path);
  }

  void hide_distribution(const std::string& folder, const std::string& metadata) {
    hide(cat(folder, '/', metadata));
    const auto record = read_manifest_file(cat(folder, '/', metadata, "/RECORD"));
    for (const Manifest::File& file : record ? record->files : std::vector<Manifest::File>()) {
      hide(cat(folder, '/', file.path));
    }
  }

  void hide_what_is_shadowed() {
    std::map<std::string, std::string> first_paths;  // By the name that is imported.
    std::set<std::string> distributions;
    for (const ImportFolder& folder : path_.folders) {
      if (folder.kind == FolderKind::package) continue;
      const Paths names = list_folder(folder.path);
      std::set<std::string> shadowed;
      for (const std::string& name : names) {
        const auto first = first_paths.find(name.substr(0, name.find('.')));
        if (first == first_paths.end() || !is_importable(first->second)) continue;
        hide(cat(folder.path, '/', name));
        shadowed.insert(normal_name(first->first));
      }
      std::set<std::string> own;
      for (const std::string& name : names) {
        if (!is_one_of("*.dist-info *.egg-info", name)) {
          if (!ends_with(name, ".libs")) {
            first_paths.emplace(name.substr(0, name.find('.')), cat(folder.path, '/', name));
          }
          continue;
        }
        const std::string distribution =
            normal_name(name.substr(0, std::min(name.find('-'), name.rfind('.'))));
        own.insert(distribution);
        if (distributions.count(distribution) + shadowed.count(distribution) > 0) {
          hide_distribution(folder.path, name);
        }
      }
      // The metadata that a build leaves among its sources hides nothing.
      if (folder.kind == FolderKind::packages) distributions.merge(own);
    }
  }

  ImportPath path_;
  std::set<std::string> seen_;
  std::set<std::string> sites_;
};

ImportPath import_path_of(const std::string& prefix, const Version& python,
                          const Paths& own_packages) {
  PathBuilder builder(prefix, python);
  builder.add_pythonpath();
  if (!is_regular_file(prefix + "/pyvenv.cfg")) {
    builder.add_sites(user_packages(python));
    builder.add_sites(own_packages);
  } else {
    builder.add_sites(own_packages);
    if (lower(venv_setting(prefix, "include-system-site-packages").value_or("true")) == "true") {
      const std::string home = with_slashes(venv_setting(prefix, "home").value_or(""));
      builder.add_sites(user_packages(python));
      if (!home.empty()) {
        builder.add_sites(
            system_packages(python, file_name(home) == "bin" ? folder_of(home) : home));
      }
    }
  }
  // An environment that was made again for a later Python keeps the earlier one's packages.
  for (const std::string& folder : own_packages.empty() ? Paths() : package_folders(prefix)) {
    if (is_for_other_python(folder, python)) builder.hide(folder);
  }
  if (is_folder(prefix + "/conda-meta")) {
    for (const std::string_view store : kCondaStores) builder.hide(cat(prefix, '/', store));
  }
  return std::move(builder).finish();
}

/// The prefix of the first Python of that version on the `PATH`.
std::optional<std::string> prefix_on_path(const Version& python) {
  const auto program = find_program(cat("python", python));
  return program ? std::optional(folder_of(folder_of(real_path(*program).value_or(*program))))
                 : std::nullopt;
}

}  // namespace

std::optional<std::string> venv_setting(const std::string& prefix, std::string_view key) {
  const std::string settings = to_utf8(read_text_file(prefix + "/pyvenv.cfg").value_or(""));
  for (const std::string_view line : split(settings, '\n')) {
    const std::size_t sign = line.find('=');
    if (sign < line.size() && lower(trim(line.substr(0, sign))) == key) {
      return std::string(trim(line.substr(sign + 1)));
    }
  }
  return std::nullopt;
}

Paths package_folders(const std::string& prefix) {
  Paths folders;
  const auto add = [&](const std::string& folder) {
    for (const char* name : {"/site-packages", "/dist-packages"}) {
      if (is_folder(folder + name)) folders.push_back(folder + name);
    }
  };
  add(prefix + "/Lib");
  for (const char* lib : {"/lib", "/lib64"}) {
    if (lib != "/lib"sv && link_target(prefix + lib)) continue;
    for (const std::string& name : list_folder(prefix + lib)) {
      const std::string folder = cat(prefix, lib, '/', name);
      if (starts_with(name, "python") && !link_target(folder)) add(folder);
    }
  }
  return folders;
}

Version python_version_at(const std::string& prefix) {
  for (const char* key : {"version", "version_info"}) {
    if (const auto version = venv_setting(prefix, key)) return Version::of(*version).first(2);
  }
  Version newest;
  for (const std::string& folder : package_folders(prefix)) {
    newest = std::max(newest, python_of_packages(folder));
  }
  return newest;
}

std::optional<std::string> prefix_of_packages(const std::string& folder) {
  if (!lies_in_python_packages(file_name(folder))) return std::nullopt;
  std::string prefix = folder_of(folder);
  if (starts_with(file_name(prefix), "python")) prefix = folder_of(prefix);
  return starts_with(lower(file_name(prefix)), "lib") ? folder_of(prefix) : prefix;
}

ImportPath import_path_of_prefix(const std::string& prefix) {
  const Version python = python_version_at(prefix);
  const Paths own = packages_for(python, prefix);
  return import_path_of(prefix, python, own.empty() ? package_folders(prefix) : own);
}

ImportPath import_path_of_packages(const std::string& folder) {
  const Version python = python_of_packages(folder);
  const std::string prefix = prefix_of_packages(folder).value_or(folder);
  if (is_regular_file(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta")) {
    return import_path_of(prefix, python.is_known() ? python : python_version_at(prefix), {folder});
  }
  // The user's folder and Debian's /usr/local belong to a Python that lies elsewhere.
  std::optional<std::string> base;
  const auto is_this = [&](const std::string& other) {
    return real_path(other) == real_path(folder);
  };
  if (any(user_packages(python), is_this)) base = prefix_on_path(python);
  for (const std::string& each : {folder_of(prefix), prefix}) {
    const bool has_python =
        is_regular_file(cat(each, "/bin/python", python)) || is_regular_file(each + "/python.exe");
    if (has_python && any(system_packages(python, each), is_this)) base = each;
  }
  if (base) return import_path_of(*base, python, system_packages(python, *base));
  PathBuilder builder(prefix, python);
  builder.add_sites({folder});
  return std::move(builder).finish();
}

}  // namespace cuprobe
