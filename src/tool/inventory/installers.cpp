// Reads the marks that pip, uv, conda, pixi and their like leave in and beside an environment.
#include "tool/inventory/installers.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/requirement.hpp"
#include "tool/inventory/import_path.hpp"

namespace cuprobe {
namespace {

struct LockingTool {
  Installer installer;
  std::string_view lock_file;
  std::string_view own_name;  ///< In a package's INSTALLER, for an environment outside the project.
};
constexpr LockingTool kLockingTools[] = {
    {Installer::uv_project, "uv.lock", ""},
    {Installer::poetry, "poetry.lock", "poetry"},
    {Installer::pdm, "pdm.lock", "pdm"},
    {Installer::pipenv, "Pipfile.lock", ""},
};

/// What a folder of packages shows of how they came.
struct SiteMarks {
  bool has_pip = false;
  /// The first word of each package's INSTALLER, in lower case.
  std::set<std::string> installers{};
};

SiteMarks marks_in(const std::string& prefix) {
  SiteMarks marks;
  for (const std::string& folder : package_folders(prefix)) {
    marks.has_pip |= is_folder(folder + "/pip");
    for (const std::string& name : list_folder(folder)) {
      if (!ends_with(name, ".dist-info") || is_one_of("pip-* setuptools-* wheel-*", name)) continue;
      const std::string text =
          lower(trim(read_text_file(cat(folder, '/', name, "/INSTALLER")).value_or("")));
      if (!text.empty()) marks.installers.insert(text.substr(0, text.find(' ')));
    }
  }
  return marks;
}

/// Every name that starts a string or a line of a manifest. A few too many do no harm, since the
/// tool refuses to remove what the project does not name.
std::set<std::string> names_in_manifest(const std::string& project) {
  std::set<std::string> names;
  for (const char* file : {"/pyproject.toml", "/pixi.toml"}) {
    std::string text = read_text_file(project + file).value_or("");
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == '"' || c == '\''; }, '\n');
    for (const std::string_view piece : split(text, '\n')) {
      names.insert(parse_requirement(piece).name);
    }
  }
  return names;
}

void describe_venv(const std::string& prefix, PythonEnvironment& environment) {
  const std::string project = folder_of(prefix);
  const SiteMarks marks = marks_in(prefix);
  const bool is_made_by_uv = venv_setting(prefix, "uv").has_value();
  const LockingTool* tool = find_first(kLockingTools, [&](const LockingTool& each) {
    const bool lies_in_project =
        file_name(prefix) == ".venv" && is_regular_file(cat(project, '/', each.lock_file));
    return lies_in_project || includes(marks.installers, each.own_name);
  });
  if (tool != nullptr) {
    environment.installer = tool->installer;
    // `uv add` refuses the root of a workspace that is no project itself.
    const std::string manifest = read_text_file(project + "/pyproject.toml").value_or("");
    if (!contains(manifest, "[tool.uv.workspace]") || contains(manifest, "[project]")) {
      environment.project_folder = project;
    }
  } else if (is_regular_file(prefix + "/.project")) {
    environment.installer = Installer::pipenv;
  } else if (is_made_by_uv || (!marks.has_pip && includes(marks.installers, "uv"))) {
    environment.installer = Installer::uv_pip;
  } else {
    environment.installer =
        marks.has_pip || !file_status(environment.python) ? Installer::pip : Installer::ensurepip;
  }
}

/// Empty for an environment of `pixi global`, or one whose project is gone.
std::string pixi_project_of(const std::string& prefix) {
  // The mark is a flat JSON object. It matters only for an environment outside its project.
  const std::string mark = read_text_file(prefix + "/conda-meta/pixi").value_or("");
  const std::vector<std::string_view> pieces = split(mark, '"');
  const auto key = std::find(pieces.begin(), pieces.end(), "manifest_path");
  std::string project = pieces.end() - key > 2 ? folder_of(std::string(key[2])) : "";
  if (const std::string envs = folder_of(prefix); ends_with(envs, "/.pixi/envs")) {
    project = folder_of(folder_of(envs));
  }
  const bool has_manifest =
      is_regular_file(project + "/pixi.toml") || is_regular_file(project + "/pyproject.toml");
  return has_manifest ? project : "";
}

void describe_conda(const std::string& prefix, PythonEnvironment& environment) {
  const std::string envs = folder_of(prefix);
  if (is_regular_file(prefix + "/conda-meta/pixi") || ends_with(envs, "/.pixi/envs")) {
    environment.installer = Installer::pixi;
    environment.project_folder = pixi_project_of(prefix);
    return;
  }
  environment.installer = marks_in(prefix).has_pip || !file_status(environment.python)
                              ? Installer::pip
                              : Installer::ensurepip;
  environment.conda = "conda";
  // The history has a line for each command, as in "# cmd: /usr/bin/micromamba create -p ...".
  const std::string history = read_text_file(prefix + "/conda-meta/history").value_or("");
  for (std::string_view line : split(history, '\n')) {
    if (!consume(line, "# cmd: ")) continue;
    const std::string command = with_slashes(line.substr(0, line.find(" -"))) + ' ';
    environment.conda = contains(command, "micromamba ") || contains(command, "micromamba.exe")
                            ? "micromamba"
                        : contains(command, "mamba ") || contains(command, "mamba.exe") ? "mamba"
                                                                                        : "conda";
  }
}

}  // namespace

PythonEnvironment describe_environment(const Location& folder, const Version& python) {
  PythonEnvironment environment{folder};
  if (folder.is_packed()) return environment;
  const std::string prefix = normal_path(folder.text());
  environment.is_windows = includes(list_folder(prefix), "Lib");
  environment.python_version = python.is_known() ? python : python_version_at(prefix);
  if (is_regular_file(prefix + "/pyvenv.cfg")) {
    environment.python = prefix + (environment.is_windows ? "/Scripts/python.exe" : "/bin/python");
    describe_venv(prefix, environment);
  } else if (is_folder(prefix + "/conda-meta")) {
    environment.python = prefix + (environment.is_windows ? "/python.exe" : "/bin/python");
    describe_conda(prefix, environment);
  } else {
    const std::string program = environment.is_windows
                                    ? prefix + "/python.exe"
                                    : cat(prefix, "/bin/python", environment.python_version);
    if (is_regular_file(program)) {
      environment.python = program;
      environment.installer = Installer::pip;
    }
    if (is_regular_file(
            cat(prefix, "/lib/python", environment.python_version, "/EXTERNALLY-MANAGED"))) {
      environment.installer = Installer::system;
    }
  }
  if (!environment.project_folder.empty()) {
    environment.project_requirements = names_in_manifest(environment.project_folder);
  }
  return environment;
}

}  // namespace cuprobe
