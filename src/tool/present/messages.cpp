// Puts a cause's words together: its problem, what follows from it, and the advice.
#include "tool/present/messages.hpp"

#include <algorithm>
#include <variant>

#include <cuprobe/doctor.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/advice/advice.hpp"
#include "tool/base/requirement.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/present/names.hpp"
#include "tool/present/shell.hpp"
#include "tool/rules/relations.hpp"

namespace cuprobe {
namespace {

void add_what_follows(const RootCause& cause, const Situation& situation, Message& message) {
  const Relations& relations = situation.relations;
  const Distribution* lead = relations.answerable_for(cause.lead->package);
  std::vector<const Distribution*> affected;
  std::vector<std::string> stopped;
  std::size_t libraries = 0;
  std::vector<const Diagnostic*> all = cause.followers;
  all.insert(all.begin(), cause.lead);
  for (const Diagnostic* each : all) {
    if (each->package == nullptr || each->package == lead || includes(affected, each->package)) {
      continue;
    }
    affected.push_back(each->package);
    message.affects.push_back(each->package->name);
    if (each == cause.lead || each->severity != Severity::error) continue;
    if (relations.is_nvidia_library(each->package)) {
      ++libraries;
    } else {
      stopped.push_back(each->package->name);
    }
  }
  if (stopped.empty() && libraries == 0) return;
  constexpr std::size_t kNamed = 3;
  if (stopped.size() > kNamed + 1) {
    stopped[kNamed] = cat(stopped.size() - kNamed, " more packages");
    stopped.resize(kNamed + 1);
  }
  if (libraries > 0) {
    stopped.push_back(libraries == 1 ? "1 NVIDIA library" : cat(libraries, " NVIDIA libraries"));
  }
  message.evidence.push_back(cat("The same stops ", first_few(stopped, stopped.size()), '.'));
}

void add_observation(const Observation& observed, Message& message) {
  if (!observed.error.empty()) {
    message.evidence.push_back(as_sentence("The dynamic linker said: " + observed.error));
  }
  message.evidence.push_back(
      cat("This was in ", observed.program,
          observed.went_on ? ". The run went on to use CUDA, so it may be harmless." : "."));
}

std::string names_of(const std::vector<const Distribution*>& packages) {
  return first_few(mapped(packages, [](const Distribution* each) { return each->name; }), 6);
}

/// Visits an Action.
struct ActionWords {
  const Survey& survey;

  std::string operator()(const Install& install) const {
    std::vector<std::string> wanted;
    for (const Requirement& each : install.wanted) wanted.push_back(to_string(each));
    return cat("install ", first_few(wanted, 8),
               install.index.empty() ? "" : " from " + install.index);
  }
  std::string operator()(const Upgrade& upgrade) const {
    const Requirement* torch = find_with(upgrade.limits, &Requirement::name, kTorchWheel);
    return cat(
        "upgrade ",
        upgrade.wanted.extras.empty() ? upgrade.wanted.name : "to " + to_string(upgrade.wanted),
        torch != nullptr ? cat(" to a release for torch ", torch->pin()) : "");
  }
  std::string operator()(const Reinstall& reinstall) const {
    return cat("install ", names_of(reinstall.packages), " again");
  }
  std::string operator()(const Uninstall& uninstall) const {
    return "uninstall " + names_of(uninstall.packages);
  }
  std::string operator()(const SwitchTorchBuild& change) const {
    const Requirement* pin = find_first(change.limits, [](const Requirement& each) {
      return each.name == kTorchWheel && !each.pin().empty();
    });
    return cat("switch to ",
               pin != nullptr ? cat("the build of torch ", pin->pin()) : "PyTorch's build",
               " for CUDA ", change.index.cuda);
  }
  std::string operator()(const InstallWithConda& install) const {
    return cat("install ", first_few(install.specs, 8), " from conda-forge");
  }
  std::string operator()(const AddToLibraryPath& addition) const {
    std::vector<std::string> folders;
    for (const std::string& folder : addition.folders) {
      folders.push_back(shown_path(folder, survey));
    }
    return cat("put ", first_few(folders, 2), " first on LD_LIBRARY_PATH");
  }
  std::string operator()(const RemoveFromVariable& removal) const {
    return cat("take ", removal.entry, " out of ", removal.variable);
  }
  std::string operator()(const SetVariable& change) const {
    return change.value ? cat("point ", change.variable, " to it") : "unset " + change.variable;
  }
};

bool changes_a_variable(const Action& action) {
  return std::holds_alternative<AddToLibraryPath>(action) ||
         std::holds_alternative<RemoveFromVariable>(action) ||
         std::holds_alternative<SetVariable>(action);
}

struct Owner {
  Installer installer;
  const char* caveat;
};
constexpr Owner kOwners[] = {
    {Installer::uv_project,
     "Make that change in pyproject.toml, or uv's next sync undoes it. A package that another "
     "requires goes under `exclude-dependencies` in [tool.uv]."},
    {Installer::pixi, "Make that change in pixi's manifest, or its next install undoes it."},
    {Installer::poetry, "Make that change through Poetry, whose lock file would undo any other."},
    {Installer::pdm, "Make that change through PDM, whose lock file would undo any other."},
    {Installer::pipenv, "Make that change through Pipenv, whose lock file would undo any other."},
    {Installer::system,
     "The system manages this Python, so use its package manager, or a virtual environment."},
};

}  // namespace

std::string help_for(const Advice& advice, const Survey& survey) {
  std::vector<std::string> steps;
  for (const Action& action : advice.actions) {
    steps.push_back(std::visit(ActionWords{survey}, action));
  }
  return as_sentence(join(steps, ", and then "));
}

std::vector<std::string> caveats_for(const Advice& advice, bool has_command) {
  std::vector<std::string> caveats;
  const bool is_in_image = advice.environment != nullptr && advice.environment->folder.is_packed();
  if (any(advice.actions, changes_a_variable)) {
    caveats.emplace_back(is_in_image ? "In a Dockerfile, ENV sets the variable."
                                     : "A variable lasts only for this shell, so change it where "
                                       "your shell or job starts too.");
  }
  if (has_command || advice.environment == nullptr ||
      std::all_of(advice.actions.begin(), advice.actions.end(), changes_a_variable)) {
    return caveats;
  }
  if (const auto* change = std::get_if<SwitchTorchBuild>(advice.actions.data())) {
    caveats.push_back(
        cat("That is ", change->wanted[0], " from the index ", change->index.url(), '.'));
  }
  if (const Owner* owner = find_with(kOwners, &Owner::installer, advice.environment->installer)) {
    caveats.emplace_back(owner->caveat);
  }
  return caveats;
}

Message message_for(const RootCause& cause, const Situation& situation, const Verdicts& verdicts) {
  const Diagnostic& lead = *cause.lead;
  const Advice advice = advise(lead, situation);
  const Telling telling{cause, lead, situation, situation.survey, verdicts, advice};
  Message message =
      lead.problem.visit([&](const auto& problem) { return describe(problem, telling); });
  message.id = to_string(lead.id);
  message.severity = lead.severity;
  if (lead.package != nullptr) {
    message.package = situation.relations.answerable_for(lead.package)->name;
  }
  if (situation.relations.is_unused(lead.package)) {
    message.evidence.push_back(cat("Nothing here is known to need ", lead.package->name,
                                   ", so it does not decide the answer."));
  }
  if (lead.package != nullptr && lead.package->environment != nullptr &&
      situation.survey.environments.size() > 1) {
    message.evidence.push_back(cat(
        "That is in ",
        shown_path(normal_path(lead.package->environment->folder.text()), situation.survey), '.'));
  }
  if (lead.observed) add_observation(*lead.observed, message);
  add_what_follows(cause, situation, message);
  if (advice.actions.empty()) return message;
  message.help = help_for(advice, situation.survey);
  message.command = command_for(advice, situation.survey);
  const std::vector<std::string> caveats = caveats_for(advice, message.command.has_value());
  message.more_help.insert(message.more_help.begin(), caveats.begin(), caveats.end());
  return message;
}

}  // namespace cuprobe
