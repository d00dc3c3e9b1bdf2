// Looks for the user's project in the order of how plainly each sign points to it.
#include "tool/inventory/environment_search.hpp"

#include <string_view>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/inventory/import_path.hpp"
#include "tool/inventory/pth_files.hpp"

namespace cuprobe {
namespace {

/// All that is in an environment which was made for this command alone, up to the first - or dot.
constexpr std::string_view kBareNecessities =
    "cuprobe pip setuptools wheel pkg_resources _distutils_hack distutils _virtualenv pipx_shared "
    "__pycache__";
/// pipx and `uv tool` mark the environments of tools so. `uvx` keeps its own in its cache.
constexpr std::string_view kToolMarks[] = {"pipx_metadata.json", "uv-receipt.toml"};
constexpr std::string_view kUvCacheFolders = "*/archive-v?/* */builds-v?/* */environments-v?/*";
constexpr std::string_view kProjectEnvironments[] = {".venv", ".pixi/envs/default"};

bool is_prefix(const std::string& folder) {
  return is_regular_file(folder + "/pyvenv.cfg") || is_folder(folder + "/conda-meta");
}

bool is_for_a_tool(const std::string& prefix) {
  return is_one_of(kUvCacheFolders, real_path(prefix).value_or(prefix)) ||
         any(kToolMarks,
             [&](std::string_view mark) { return is_regular_file(cat(prefix, '/', mark)); });
}

/// Many shells activate conda's base whatever the work is, so it says little.
bool is_conda_base(const std::string& prefix) {
  return is_folder(prefix + "/condabin") || is_folder(prefix + "/pkgs");
}

bool holds_other_packages(const std::string& prefix) {
  const bool inherits = venv_setting(prefix, "include-system-site-packages") == "true";
  return inherits || !is_regular_file(prefix + "/pyvenv.cfg") ||
         any(package_folders(prefix), [](const std::string& folder) {
           return any(list_folder(folder), [](const std::string& name) {
             const std::string stem = name.substr(0, name.find_first_of("-."));
             return !stem.empty() && !is_one_of(kBareNecessities, stem);
           });
         });
}

std::optional<std::string> project_environment() {
  for (std::string folder = real_path(".").value_or("/");; folder = folder_of(folder)) {
    for (const std::string_view name : kProjectEnvironments) {
      if (is_prefix(cat(folder, '/', name))) return normal_path(cat(folder, '/', name));
    }
    if (folder_of(folder) == folder || folder == ".") return std::nullopt;
  }
}

/// The folder of packages below `prefix` that cuprobe is installed in.
std::optional<std::string> packages_with_cuprobe(const std::string& prefix) {
  const auto is_ours = [](const std::string& name) {
    return glob_matches("cuprobe-*.dist-info", lower(name));
  };
  for (const std::string& folder : package_folders(prefix)) {
    if (any(list_folder(folder), is_ours)) return folder;
  }
  return std::nullopt;
}

std::string prefix_in(const char* variable) {
  return with_slashes(environment_variable(variable).value_or(""));
}

/// The project's environment, where `prefix` is the overlay that `uv run --with` puts above it.
std::string without_overlay(const std::string& prefix) {
  for (const std::string& folder : package_folders(prefix)) {
    // The packages of `--with` come first, and the project's last.
    const std::vector<std::string> sites = sites_added_by(folder + "/_uv_ephemeral_overlay.pth");
    const auto* below = find_first(
        sites, [](const std::string& site) { return !is_one_of(kUvCacheFolders, site); });
    if (below == nullptr) continue;
    const std::string project = prefix_of_packages(*below).value_or(*below);
    return is_prefix(project) ? project : *below;
  }
  return prefix;
}

}  // namespace

Environment environment_of_python(const std::vector<std::string>& folders) {
  Environment environment{"the environment of this Python", {}};
  for (const std::string& folder : folders) environment.paths.push_back(without_overlay(folder));
  return environment;
}

std::optional<Environment> find_environment(const std::optional<std::string>& own) {
  constexpr const char* kOwn = "where cuprobe is installed";
  const bool may_be_own = own && !is_for_a_tool(*own);
  if (may_be_own && is_prefix(*own) && !is_conda_base(*own) && holds_other_packages(*own)) {
    return Environment{kOwn, {without_overlay(*own)}};
  }
  const std::string active = prefix_in("VIRTUAL_ENV");
  if (!active.empty() && without_overlay(active) != active) {
    return Environment{"under uv's overlay", {without_overlay(active)}};
  }
  if (!active.empty() && !is_for_a_tool(active)) {
    return Environment{"the active environment", {active}};
  }
  const std::string conda = prefix_in("CONDA_PREFIX");
  if (!conda.empty() && !is_conda_base(conda)) {
    return Environment{"the active environment", {conda}};
  }
  if (const auto project = project_environment()) {
    return Environment{"the project's environment", {*project}};
  }
  if (!conda.empty()) return Environment{"the active environment", {conda}};
  return may_be_own ? std::optional(Environment{kOwn, {*own}}) : std::nullopt;
}

std::optional<Environment> find_environment() {
  const auto executable = executable_path();
  if (!executable) return find_environment(std::nullopt);
  const std::string prefix = folder_of(folder_of(*executable));
  // The prefix of a system's or a user's Python holds much else.
  return find_environment(is_prefix(prefix) ? prefix : packages_with_cuprobe(prefix));
}

}  // namespace cuprobe
