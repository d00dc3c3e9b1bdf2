// The folders that the Python at a prefix imports from, found without running it.
#include <cuprobe/environment.hpp>
#include <cuprobe/inputs.hpp>

#include "tool/inventory/packages.hpp"

namespace cuprobe {
namespace {

using Paths = std::vector<std::string>;

std::string venv_setting(const std::string& prefix, std::string_view name) {
  const std::string settings = read_text_file(prefix + "/pyvenv.cfg").value_or("");
  for (const std::string_view line : split(settings, '\n')) {
    const std::size_t sign = line.find('=');
    if (trim(line.substr(0, sign)) == name) return std::string(trim(line.substr(sign + 1)));
  }
  return "";
}

bool inherits(const std::string& prefix) {
  return lower(venv_setting(prefix, "include-system-site-packages")) == "true";
}

/// Leaves those that a virtual environment's own version of Python uses.
void drop_other_pythons(Paths& folders, const std::string& prefix) {
  using Release = MajorMinor<Prefix>;
  const std::string setting =
      venv_setting(prefix, "version") + venv_setting(prefix, "version_info");
  std::string_view version = setting;
  const auto own = consume_version<Release>(version);
  remove_where(folders, [&](const std::string& folder) {
    const std::string above = folder_of(folder);
    std::string_view name = file_name(above);  // "python3.10"
    const auto other = consume(name, "python") ? consume_version<Release>(name) : std::nullopt;
    return own && other && own != other;
  });
}

/// Its own `site-packages` and `dist-packages`.
Paths package_folders(const std::string& prefix) {
  Paths folders;
  const auto add = [&](const std::string& folder) {
    for (const char* name : {"/site-packages", "/dist-packages"}) {
      if (is_folder(folder + name)) folders.push_back(folder + name);
    }
  };
  add(prefix + "/Lib");
  if (kIsWindows) add(prefix);  // pip install --user
  for (const char* lib : {"/lib/", "/lib64/"}) {
    if (link_target(normal_path(prefix + lib))) continue;
    for (const std::string& name : list_folder(prefix + lib)) {
      const std::string folder = cat(prefix, lib, name);
      if (starts_with(name, "python") && !link_target(folder)) add(folder);
    }
  }
  return folders;
}

/// The folder of packages below `other` that is for the same version of Python as `prefix`.
std::optional<std::string> folder_for_same_python(const std::string& prefix,
                                                  const std::string& other) {
  const auto python_of = [](const std::string& folder) {
    return std::string(file_name(folder_of(folder)));
  };
  for (const std::string& own : package_folders(prefix)) {
    for (const std::string& folder : package_folders(other)) {
      if (python_of(folder) == python_of(own)) return folder;
    }
  }
  return std::nullopt;
}

/// A `.pth` file lists folders, a line each, or adds them in a line of code. The finder that
/// setuptools writes for an editable install has them in one line: MAPPING = {'name': '/folder'}.
Paths paths_named_in(const std::string& file) {
  Paths paths;
  const std::string text = read_text_file(file).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (starts_with(line, "MAPPING") || starts_with(line, "import ")) {
      for (const char quote : {'\'', '"'}) {
        for (const std::string_view quoted : split(line, quote)) {
          if (is_absolute(with_slashes(quoted))) paths.push_back(with_slashes(quoted));
        }
      }
    } else if (ends_with(file, ".pth") && !trim(line).empty()) {
      paths.push_back(path_beside(file, with_slashes(trim(line))));
    }
  }
  return paths;
}

/// Those of the Python that a virtual environment was made from, where it sees them.
Paths inherited_folders(const std::string& prefix) {
  const std::string home = with_slashes(venv_setting(prefix, "home"));
  if (!inherits(prefix) || home.empty()) return {};
  const std::string base = file_name(home) == "bin" ? folder_of(home) : home;
  Paths folders = package_folders(base);
  drop_other_pythons(folders, prefix);
  // Debian's Python keeps what pip installs apart from what apt does.
  const auto local = folder_for_same_python(prefix, base + "/local");
  if (local && ends_with(*local, "dist-packages")) folders.push_back(*local);
  return folders;
}

/// Where `pip install --user` installs, if that exists and this Python looks there.
std::optional<std::string> user_folder(const std::string& prefix) {
  const bool is_closed = is_regular_file(prefix + "/pyvenv.cfg") && !inherits(prefix);
  if (is_closed || !environment_variable("PYTHONNOUSERSITE").value_or("").empty()) {
    return std::nullopt;
  }
  const std::string base = environment_variable("PYTHONUSERBASE").value_or("");
  return folder_for_same_python(
      prefix, base.empty() ? environment_variable("HOME").value_or("") + "/.local" : base);
}

bool sees_other_packages(const std::string& prefix) {
  if (inherits(prefix) || ends_with(normal_path(prefix), "/.local")) return true;
  return any(package_folders(prefix), [](const std::string& packages) {
    return any(added_folders(packages),
               [](const std::string& folder) { return ends_with(folder, "-packages"); });
  });
}

/// All that is in an environment which pipx or uv made for this command, up to the first - or dot.
constexpr std::string_view kBareNecessities[] = {
    "cuprobe",         "pip",       "setuptools",  "wheel",       "pkg_resources",
    "_distutils_hack", "distutils", "_virtualenv", "pipx_shared", "__pycache__"};
/// Conda's base environment keeps the others, and its downloads, within itself.
constexpr std::string_view kCondaStores[] = {"envs", "pkgs", "conda-bld"};

bool holds_only_us(const std::string& prefix) {
  for (const std::string& folder : package_folders(prefix)) {
    for (const std::string& name : list_folder(folder)) {
      const std::string stem = name.substr(0, name.find_first_of("-."));
      if (!stem.empty() && !includes(kBareNecessities, stem)) return false;
    }
  }
  return inherited_folders(prefix).empty();
}

Paths all_that_python_sees(const std::string& prefix) {
  Paths paths = environment_paths(prefix);
  if (const auto folder = user_folder(prefix)) paths.push_back(*folder);
  return paths;
}

std::optional<Environment> own_environment(const std::string& prefix) {
  const std::string description = cat(prefix, ", the environment that cuprobe is installed in");
  if (is_regular_file(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta")) {
    return Environment{description, all_that_python_sees(prefix)};
  }
  // A system's or a user's Python, whose prefix holds much else.
  const auto is_ours = [](const std::string& name) {
    return ends_with(name, ".dist-info") && lower(name.substr(0, name.find('-'))) == "cuprobe";
  };
  for (const std::string& folder : package_folders(prefix)) {
    if (any(list_folder(folder), is_ours)) {
      return Environment{cat(folder, ", where cuprobe is installed"), {folder}};
    }
  }
  return std::nullopt;
}

std::optional<Environment> active_environment() {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = with_slashes(environment_variable(variable).value_or(""));
    if (prefix.empty()) continue;
    return Environment{cat(prefix, ", the active environment (", variable, ')'),
                       all_that_python_sees(prefix)};
  }
  return std::nullopt;
}

}  // namespace

Paths added_folders(const std::string& packages) {
  Paths folders;
  for (const std::string& name : list_folder(packages)) {
    const bool is_finder = starts_with(name, "__editable__") && ends_with(name, "_finder.py");
    if (!is_finder && !ends_with(name, ".pth")) continue;
    for (const std::string& path : paths_named_in(cat(packages, '/', name))) {
      if (is_folder(path)) insert_sorted(folders, real_path(path).value_or(path));
    }
  }
  return folders;
}

Prefix describe_prefix(const Location& folder) {
  Prefix prefix{folder, ""};
  if (folder.is_packed()) return prefix;
  const std::string path = folder.text();
  prefix.is_windows = includes(list_folder(path), "Lib");
  prefix.is_uvs = !venv_setting(path, "uv").empty();
  prefix.sees_other_packages = sees_other_packages(path);
  if (is_regular_file(path + "pyvenv.cfg")) {
    prefix.python = path + (prefix.is_windows ? "Scripts/python.exe" : "bin/python");
  } else if (is_folder(path + "conda-meta")) {
    prefix.python = path + (prefix.is_windows ? "python.exe" : "bin/python");
    const std::string history = read_text_file(path + "conda-meta/history").value_or("");
    for (const char* program : {"mamba", "micromamba"}) {
      if (contains(history, cat(program, " create"))) prefix.conda = program;
    }
  } else if (const Paths sites = package_folders(path); sites.size() == 1) {
    const std::string python =
        prefix.is_windows ? path + "python.exe" : cat(path, "bin/", file_name(folder_of(sites[0])));
    if (is_regular_file(python)) prefix.python = python;
  }
  return prefix;
}

Paths libraries_of_this_system() {
  Paths folders = folders_in(kIsWindows ? "PATH" : "LD_LIBRARY_PATH");
  for (const std::string& toolkit : folders_in("CUDA_PATH"))
    folders.push_back(toolkit + (kIsWindows ? "/bin" : "/lib64"));
  // Frameworks look here themselves.
  if (kIsLinux) folders.emplace_back("/usr/local/cuda/lib64");
  Paths names;
  for (const std::string& folder : folders) {
    for (std::string& name : list_folder(folder)) names.push_back(std::move(name));
  }
  for (const std::string& path : cached_paths(this_system().cache, ""))
    names.emplace_back(file_name(path));
  return names;
}

Paths environment_paths(const std::string& prefix) {
  Paths paths;
  if (is_folder(prefix + "/conda-meta") && is_folder(prefix + "/pkgs")) {
    for (const std::string& name : list_folder(prefix)) {
      const std::string path = cat(prefix, '/', name);
      if (!includes(kCondaStores, name) && is_folder(path)) paths.push_back(path);
    }
    return paths;
  }
  paths = package_folders(prefix);
  const std::size_t count = paths.size();
  // An environment that was made again for a later Python keeps the earlier one's packages.
  drop_other_pythons(paths, prefix);
  if (paths.size() == count || paths.empty()) paths = {prefix};
  for (std::string& folder : inherited_folders(prefix)) paths.push_back(std::move(folder));
  return paths;
}

std::optional<Environment> find_environment() {
  const auto executable = executable_path();
  if (!executable) return active_environment();
  const std::string prefix = folder_of(folder_of(*executable));
  auto own = own_environment(prefix);
  if (own && !(is_regular_file(prefix + "/pyvenv.cfg") && holds_only_us(prefix))) return own;
  auto active = active_environment();
  return active ? active : own;
}

}  // namespace cuprobe
