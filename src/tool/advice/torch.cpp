// Chooses one of PyTorch's indexes, and leaves the version to the installer, which knows what is
// published.
#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/advice/actions.hpp"
#include "tool/advice/advice.hpp"
#include "tool/advice/bounds.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/requirement.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/frameworks/triton.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/relations.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

using Constraints = std::vector<Constraint>;

bool serves(const TorchIndex& index, const Column& column, bool is_windows) {
  const Platform& platform = column.platform;
  const Capability oldest =
      is_windows ? std::max(index.oldest_gpu, kOldestGpuOfTorchForWindows) : index.oldest_gpu;
  // A cubin serves the later GPUs of its major version.
  if (platform.gpu < oldest || platform.gpu.major > index.newest_gpu_major) return false;
  if (!platform.driver) return true;
  return *platform.driver >= std::max(index.oldest_driver, earliest_driver_for(platform.gpu)) &&
         *platform.driver <= last_driver_for(platform.gpu).value_or(*platform.driver);
}

bool may_have(const TorchIndex& index, const Version& release) {
  return release >= index.first && (release <= index.last || !index.is_closed);
}

/// Of the releases on the index that every other package accepts and that run on this Python, one
/// of the latest series. Unknown where there is none.
Version acceptable_release(const TorchIndex& index, const Constraints& constraints,
                           const Version& python) {
  std::vector<Version> releases{index.last};
  for (Version each = index.first; each < index.last; each = each.next_minor()) {
    releases.push_back(each);
  }
  for (const Constraint& each : constraints) {
    releases.push_back(Version::of(each.requirement->pin()));
  }
  remove_where(releases, [&](const Version& release) {
    return !may_have(index, release) ||
           (python.is_known() && python < oldest_python_for_torch(release)) ||
           !admits(constraints, cat(release, "+cu", index.cuda.major, index.cuda.minor));
  });
  return releases.empty() ? Version() : *std::max_element(releases.begin(), releases.end());
}

/// How far from the installed release an index takes the user, the nearest first.
enum class Move { none, none_unless_it_has_ended, within_series, back, forward };

Move move_to(const TorchIndex& index, const Version& installed) {
  if (may_have(index, installed)) {
    return installed <= index.last ? Move::none : Move::none_unless_it_has_ended;
  }
  if (installed > index.last) return Move::back;
  return installed.first(2) == index.first.first(2) ? Move::within_series : Move::forward;
}

/// How many of the other packages need the libraries of another major version of CUDA than this.
/// Those lose them where they stand on PyTorch, and otherwise have its cuDNN written over theirs.
int count_left_behind(int cuda_major, const Distribution& torch, const Situation& situation) {
  std::map<const Distribution*, bool> can_follow;
  for (const SurveyedFile& file : situation.survey.files) {
    const Distribution* owner = file.owner;
    if (owner == nullptr || owner == &torch || owner->environment != torch.environment ||
        is_one_of(kTorchCompanions, owner->normal_name) ||
        situation.relations.is_nvidia_library(owner)) {
      continue;
    }
    for (const Need& need : file.needs) {
      if (const auto major = cuda_major_of(need.name)) can_follow[owner] |= *major == cuda_major;
    }
  }
  return static_cast<int>(std::count_if(can_follow.begin(), can_follow.end(),
                                        [](const auto& each) { return !each.second; }));
}

/// The nearer move wins, then the CUDA of the other packages, and then the table's order. Of two
/// indexes that may have a release which is newer than the table, the later CUDA is the likelier.
const TorchIndex* choose_index(const std::vector<TorchIndex>& indexes, const Distribution& torch,
                               bool may_stay, const Situation& situation) {
  const auto cost_of = [&](const TorchIndex& index) {
    const Move move = may_stay ? move_to(index, torch.release()) : Move::forward;
    return std::pair(move, count_left_behind(index.cuda.major, torch, situation));
  };
  const TorchIndex* best = nullptr;
  for (const TorchIndex& index : indexes) {
    const auto own = cost_of(index);
    const auto other = best != nullptr ? cost_of(*best) : own;
    const bool is_likelier = best != nullptr && own.first == Move::none_unless_it_has_ended &&
                             own == other && index.cuda > best->cuda;
    if (best == nullptr || own < other || is_likelier) best = &index;
  }
  return best;
}

std::string specifier_for(const TorchIndex& index, const Version& installed, bool may_stay) {
  std::vector<std::string> clauses;
  const Move move = move_to(index, installed);
  const bool is_capped =
      may_stay && move != Move::forward && !(index.is_part && move == Move::back);
  if (index.is_part || !is_capped) clauses.push_back(cat(">=", index.first));
  if (is_capped) {
    clauses.push_back(move == Move::within_series ? cat('<', installed.next_minor())
                                                  : cat("<=", installed));
  } else if (index.is_part) {
    clauses.push_back(cat('<', index.last.next_minor()));
  }
  return join(clauses, ",");
}

void add_limit(const Requirement& limit, SwitchTorchBuild& change) {
  const auto is_the_same = [&](const Requirement& other) {
    return to_string(other) == to_string(limit);
  };
  if (!any(change.limits, is_the_same)) change.limits.push_back(limit);
}

/// pip reinstalls PyTorch's other dependencies too, so their upper bounds go along.
void add_limits_on_dependencies(const Distribution& package, const Situation& situation,
                                SwitchTorchBuild& change) {
  for (const Requirement& dependency : package.requirements) {
    const bool comes_with_the_build =
        is_toolkit_wheel(dependency.name) || is_one_of(kTritonNames, dependency.name) ||
        dependency.name == kTorchWheel || starts_with(dependency.name, "cuda-");
    if (!dependency.for_extra.empty() || comes_with_the_build) continue;
    for (const Constraint& each :
         binding_constraints(dependency.name, package.environment, situation)) {
      const Requirement& theirs = *each.requirement;
      const bool is_replaced =
          each.by->normal_name == kTorchWheel || is_one_of(kTorchCompanions, each.by->normal_name);
      if (!is_replaced && is_one_of("*<* *==* *~=*", theirs.specifier)) {
        add_limit({dependency.name, {}, theirs.specifier, "", theirs.marker}, change);
      }
    }
  }
}

}  // namespace

Advice advise_torch_build(const Distribution& torch, const Situation& situation) {
  const Survey& survey = situation.survey;
  const SurveyedFile* own = survey.file_of(torch);
  const auto is_on_arm = [&](const Column& column) {
    return processor_for(column, survey) == "arm64";
  };
  if (own == nullptr || own->linkage.machine == kEmAarch64 ||
      own->owner->kind != PackageKind::python || torch.is_editable || situation.columns.empty() ||
      any(situation.columns, is_on_arm)) {
    return {};
  }
  Constraints constraints = binding_constraints(kTorchWheel, torch.environment, situation);
  remove_where(constraints, [](const Constraint& each) {
    return is_one_of(kTorchCompanions, each.by->normal_name);
  });
  const bool may_stay = admits(constraints, torch.version);
  const Version installed = torch.release();
  const Version python =
      torch.environment != nullptr ? torch.environment->python_version : Version();

  std::vector<TorchIndex> indexes = torch_indexes();
  remove_where(indexes, [&](const TorchIndex& index) {
    const bool is_installed = may_stay && torch.cuda == index.cuda && may_have(index, installed);
    return is_installed || !acceptable_release(index, constraints, python).is_known() ||
           any(situation.columns,
               [&](const Column& column) { return !serves(index, column, own->is_windows); });
  });
  // The builds for CUDA 11 are only for GPUs and drivers that no other serves.
  if (indexes.size() > 1) {
    remove_where(indexes, [](const TorchIndex& index) { return index.cuda.major == 11; });
  }
  const TorchIndex* index = choose_index(indexes, torch, may_stay, situation);
  if (index == nullptr) return {};

  SwitchTorchBuild change{
      *index, {{torch.normal_name, {}, specifier_for(*index, installed, may_stay)}}, {}};
  // The index has a release that meets every requirement, so a pin says all that the others do.
  const Constraint* pin = find_first(constraints, [](const Constraint& each) {
    return !each.requirement->pin().empty() && each.requirement->marker.empty();
  });
  for (const Constraint& each : pin != nullptr ? Constraints{*pin} : constraints) {
    add_limit(*each.requirement, change);
  }
  add_limits_on_dependencies(torch, situation, change);
  Version expected = acceptable_release(*index, constraints, python);
  if (may_stay && move_to(*index, installed) != Move::forward) {
    expected = std::min(expected, installed);
  }
  for (const std::string_view name : split(kTorchCompanions, ' ')) {
    const Distribution* companion = survey.beside(torch, name);
    if (companion == nullptr) continue;
    change.wanted.push_back({companion->normal_name, {}, companion_specifier(name, expected)});
    for (const Constraint& each : binding_constraints(name, torch.environment, situation)) {
      add_limit(*each.requirement, change);
    }
    add_limits_on_dependencies(*companion, situation, change);
  }
  change.displaced = wheels_displaced_by(index->cuda.major, torch.environment, situation);
  return {torch.environment, {change}};
}

Advice advise_on_add_on(const Distribution& add_on, const Distribution& torch, bool is_older,
                        const Situation& situation) {
  if (add_on.kind != PackageKind::python || came_by_conda(add_on, situation.survey) ||
      came_by_conda(torch, situation.survey) || add_on.is_editable) {
    return {};
  }
  if (is_one_of(kTorchCompanions, add_on.normal_name)) {
    const std::string_view label = local_label(torch.version);
    const std::string index = torch_index_for_label(label);
    if (!label.empty() && index.empty()) return {};
    const Requirement wanted{
        add_on.normal_name, {}, companion_specifier(add_on.normal_name, torch.release())};
    // The installed release may satisfy the installer, although it was built for another CUDA.
    if (!index.empty() || !local_label(add_on.version).empty()) {
      return {torch.environment,
              {Uninstall{{&add_on}}, Install{{as_installed(torch), wanted}, index}}};
    }
    if (!wanted.specifier.empty()) {
      return {torch.environment, {Install{{as_installed(torch), wanted}}}};
    }
    return {torch.environment, {Upgrade{wanted, {as_installed(torch)}}}};
  }
  // Another package may pin the add-on, and then only that one's upgrade would help.
  const auto wanted = within_constraints(add_on.normal_name,
                                         '>' + add_on.version.substr(0, add_on.version.find('+')),
                                         "", add_on.environment, situation);
  if (!is_older || !wanted) return {};
  return {torch.environment, {Upgrade{*wanted, {as_installed(torch)}}}};
}

}  // namespace cuprobe
