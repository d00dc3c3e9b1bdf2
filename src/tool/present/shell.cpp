// Spells each action for the tool that owns the environment.
#include "tool/present/shell.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <cuprobe/package.hpp>
#include <cuprobe/text.hpp>

#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/location.hpp"
#include "tool/base/quoting.hpp"
#include "tool/base/requirement.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/packages.hpp"
#include "tool/present/names.hpp"

namespace cuprobe {
namespace {

using Arguments = std::vector<std::string>;
using Command = std::optional<std::string>;

Arguments operator+(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

Arguments arguments_for(const std::vector<Requirement>& requirements) {
  Arguments arguments;
  for (const Requirement& each : requirements) arguments.push_back(to_string(each));
  return arguments;
}

/// A name from a package's metadata must not pass for an option or a path.
bool has_plain_name(const Requirement& requirement) {
  const auto is_odd = [](char c) { return !is_letter(c) && !is_digit(c) && c != '-'; };
  return !requirement.name.empty() && requirement.name[0] != '-' && !any(requirement.name, is_odd);
}

/// Visits an Action.
class Speller {
 public:
  Speller(const PythonEnvironment* environment, const Survey& survey)
      : environment_(environment != nullptr ? *environment : PythonEnvironment()),
        survey_(survey) {}

  Command operator()(const Install& install) const {
    if (!are_plain(install.wanted)) return std::nullopt;
    const Arguments wanted = arguments_for(install.wanted);
    if (is(Installer::uv_project)) return uv_project("add", wanted + uv_index(install.index));
    if (is(Installer::pixi)) {
      return install.index.empty() ? pixi("add", Arguments{"--pypi"} + wanted) : std::nullopt;
    }
    return pip("install", wanted + pip_index(install.index));
  }

  Command operator()(const Upgrade& upgrade) const {
    if (!has_plain_name(upgrade.wanted) || !are_plain(upgrade.limits)) return std::nullopt;
    const Arguments wanted = Arguments{to_string(upgrade.wanted)} + arguments_for(upgrade.limits);
    // With uv, a plain --upgrade would move every dependency too.
    const Arguments only_it{"--upgrade-package", upgrade.wanted.name};
    if (is(Installer::uv_project)) return uv_project("add", only_it + wanted);
    if (is(Installer::pixi)) return pixi("add", Arguments{"--pypi"} + wanted);
    return pip("install", (is(Installer::uv_pip) ? only_it : Arguments{"--upgrade"}) + wanted);
  }

  Command operator()(const Reinstall& reinstall) const {
    std::vector<Requirement> wanted;
    for (const Distribution* package : reinstall.packages) {
      // A local version, such as +cu126, comes from an index that we do not know.
      if (package->kind != PackageKind::python || !local_label(package->version).empty()) {
        return std::nullopt;
      }
      wanted.push_back(
          {package->normal_name, {}, is(Installer::pixi) ? "" : "==" + package->version});
    }
    if (!are_plain(wanted)) return std::nullopt;
    if (is(Installer::pixi)) {
      const std::string name(file_name(normal_path(environment_.folder.text())));
      const Arguments which = name == "default" ? Arguments() : Arguments{"--environment=" + name};
      return pixi("reinstall", which + arguments_for(wanted));
    }
    // The versions stay those of a lock file, so its next sync changes nothing.
    return pip("install", Arguments{"--force-reinstall", "--no-deps"} + arguments_for(wanted));
  }

  Command operator()(const Uninstall& uninstall) const {
    std::vector<Requirement> names;
    for (const Distribution* package : uninstall.packages) {
      // An installer leaves the packages of a base Python alone.
      const bool is_within = Location(package->real_root).lies_in(environment_.folder);
      if (package->kind != PackageKind::python || !is_within) return std::nullopt;
      names.push_back({package->normal_name});
    }
    if (!are_plain(names)) return std::nullopt;
    if (!is(Installer::uv_project) && !is(Installer::pixi)) {
      return pip("uninstall", arguments_for(names));
    }
    // A project's next sync brings back whatever another of its packages requires.
    const auto would_return = [&](const Requirement& each) {
      return environment_.project_requirements.count(each.name) == 0 ||
             any(survey_.packages, [&](const Distribution& other) {
               return other.environment == uninstall.packages[0]->environment &&
                      !other.is_editable && other.requirement_on(each.name) != nullptr;
             });
    };
    if (any(names, would_return)) return std::nullopt;
    return is(Installer::pixi) ? pixi("remove", Arguments{"--pypi"} + arguments_for(names))
                               : uv_project("remove", arguments_for(names));
  }

  Command operator()(const SwitchTorchBuild& change) const {
    if (!are_plain(change.wanted) || !are_plain(change.limits) || is(Installer::pixi)) {
      return std::nullopt;
    }
    if (is(Installer::uv_project)) {
      std::vector<Requirement> wanted = change.wanted;
      // A bare name would keep the lower bound that the project has for it.
      for (Requirement& each : wanted) {
        if (each.specifier.empty()) each.specifier = ">=0";
      }
      Command add = uv_project("add", arguments_for(wanted) + uv_index(change.index.url()));
      if (change.displaced.empty()) return add;
      // `uv add` leaves these, and the next sync would remove them with the new wheels' files.
      std::vector<Requirement> names;
      for (const Distribution* wheel : change.displaced) names.push_back({wheel->normal_name});
      return are_plain(names) ? both(pip("uninstall", arguments_for(names)), add) : std::nullopt;
    }
    const Arguments again{is(Installer::uv_pip) ? "--reinstall" : "--force-reinstall"};
    return pip("install", again + arguments_for(change.wanted) + arguments_for(change.limits) +
                              pip_index(change.index.url()));
  }

  Command operator()(const InstallWithConda& install) const {
    if (any(install.specs, [](const std::string& spec) { return starts_with(spec, "-"); })) {
      return std::nullopt;
    }
    Command command = is(Installer::pixi) ? pixi("add", install.specs) : conda(install.specs);
    if (command && install.driver) {
      if (!has_posix_shell()) return std::nullopt;
      command = cat("CONDA_OVERRIDE_CUDA=", *install.driver, ' ', *command);
    }
    if (!is(Installer::pixi) || !install.system_cuda) return command;
    // pixi solves for the system that its manifest describes, whatever this one has.
    const Arguments requirement{"system-requirements", "add", "cuda", cat(*install.system_cuda)};
    return both(pixi("workspace", requirement), command);
  }

  Command operator()(const AddToLibraryPath& addition) const {
    const auto would_be_split = [](const std::string& folder) {
      return is_one_of("*:* *;* *$*", folder);
    };
    if (any(addition.folders, would_be_split)) return std::nullopt;
    Command command = (*this)(SetVariable{"LD_LIBRARY_PATH", join(addition.folders, ":")});
    return command ? Command(*command + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}") : std::nullopt;
  }

  Command operator()(const RemoveFromVariable& removal) const {
    SetVariable change{removal.variable, std::nullopt};
    if (!removal.other_entries.empty()) change.value = join(removal.other_entries, ":");
    return (*this)(change);
  }

  Command operator()(const SetVariable& change) const {
    // A shell cannot name a variable with a hyphen.
    if (!has_posix_shell() || environment_.folder.is_packed() || contains(change.variable, "-")) {
      return std::nullopt;
    }
    if (!change.value) return "unset " + change.variable;
    if (printable(*change.value) != *change.value) return std::nullopt;
    return cat("export ", change.variable, '=', shell_word(*change.value));
  }

  bool has_posix_shell() const { return !environment_.is_windows && !kIsWindows; }

 private:
  bool is(Installer installer) const { return environment_.installer == installer; }

  static bool are_plain(const std::vector<Requirement>& requirements) {
    return std::all_of(requirements.begin(), requirements.end(), has_plain_name);
  }

  /// The two shells of Windows join commands in different ways.
  Command both(const Command& first, const Command& second) const {
    if (!first || !second || !has_posix_shell()) return std::nullopt;
    return cat(*first, " && ", *second);
  }

  Arguments pip_index(const std::string& url) const {
    return url.empty() ? Arguments()
                       : Arguments{is(Installer::uv_pip) ? "--default-index" : "--index-url", url};
  }
  static Arguments uv_index(const std::string& url) {
    return url.empty() ? Arguments() : Arguments{"--index", "pytorch=" + url};
  }

  /// `option` names the project, unless the tool finds it from the working folder.
  Command in_project(Arguments start, const char* option, const Arguments& arguments) const {
    const std::string& project = environment_.project_folder;
    if (project.empty()) return std::nullopt;
    if (survey_.working_folder != project + '/') {
      start = start + Arguments{option, shown_path(project, survey_)};
    }
    return line(start + arguments);
  }
  Command uv_project(const char* verb, const Arguments& arguments) const {
    return in_project({"uv", verb}, "--project", arguments);
  }
  Command pixi(const char* verb, const Arguments& arguments) const {
    return in_project({"pixi", verb}, "--manifest-path", arguments);
  }

  Command conda(const Arguments& specs) const {
    if (environment_.conda.empty()) return std::nullopt;
    std::string prefix = shown_path(normal_path(environment_.folder.text()), survey_);
    if (!contains(prefix, "/")) prefix = "./" + prefix;
    return line(Arguments{environment_.conda, "install", "-y", "-p", prefix, "-c", "conda-forge"} +
                specs);
  }

  Command pip(const char* verb, Arguments arguments) const {
    std::string python = shown_path(environment_.python, survey_);
    if (starts_with(python, "-") || !contains(python, "/")) python = "./" + python;
    if (is(Installer::uv_pip) || is(Installer::uv_project)) {
      return line(Arguments{"uv", "pip", verb, "--python", python} + arguments);
    }
    if (!is(Installer::pip) && !is(Installer::ensurepip)) return std::nullopt;
    if (verb == "uninstall"sv) arguments.insert(arguments.begin(), "-y");
    // PowerShell does not run a word in quotes.
    if (environment_.is_windows && (windows_word(python) != python || contains(python, "="))) {
      return line(Arguments{"python", "-m", "pip", "--python", python, verb} + arguments);
    }
    Command command = line(Arguments{python, "-m", "pip", verb} + arguments);
    return is(Installer::ensurepip) ? both(line({python, "-m", "ensurepip"}), command) : command;
  }

  Command line(Arguments words) const {
    for (std::string& word : words) {
      const Command quoted = environment_.is_windows ? windows_word(word) : shell_word(word);
      if (printable(word) != word || !quoted) return std::nullopt;
      word = *quoted;
    }
    if (kIsWindows) std::replace(words[0].begin(), words[0].end(), '/', '\\');
    return join(words, " ");
  }

  const PythonEnvironment environment_;
  const Survey& survey_;
};

}  // namespace

std::optional<std::string> command_for(const Advice& advice, const Survey& survey) {
  const Speller speller(advice.environment, survey);
  // The two shells of Windows join commands in different ways.
  if (advice.actions.empty() || (advice.actions.size() > 1 && !speller.has_posix_shell())) {
    return std::nullopt;
  }
  Arguments commands;
  for (const Action& action : advice.actions) {
    Command command = std::visit(speller, action);
    if (!command) return std::nullopt;
    commands.push_back(*command);
  }
  return join(commands, " && ");
}

}  // namespace cuprobe
