// Builds the graph of who needs whom, and answers questions on it.
#include "tool/rules/relations.hpp"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include <cuprobe/package.hpp>

#include "core/base/ranges.hpp"
#include "core/compat/units.hpp"
#include "tool/base/glob.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/frameworks/nvidia_packages.hpp"

namespace cuprobe {
namespace {

/// Names are unique only within one environment.
using NameInEnvironment = std::pair<const PythonEnvironment*, std::string_view>;

bool has_earlier_name(const Distribution* a, const Distribution* b) {
  return std::tie(a->normal_name, a->kind, a->location) <
         std::tie(b->normal_name, b->kind, b->location);
}

/// An installer does not record which extras it was given. So one that brings NVIDIA's wheels or a
/// plug-in may have been, unless it is that of a package which every framework brings along.
bool may_have_been_asked_for(const Distribution& package, const Requirement& requirement) {
  if (is_toolkit_wheel(package.normal_name) || is_one_of(kCudaBindings, package.normal_name)) {
    return false;
  }
  return is_toolkit_wheel(requirement.name) || !host_of_plugin(requirement.name).empty();
}

}  // namespace

Relations::Relations(const Survey& survey) : survey_(survey) {
  add_requirements();
  add_links();
  find_carriers();
  find_unused();
}

void Relations::add_requirements() {
  std::multimap<NameInEnvironment, const Distribution*> by_name;
  std::vector<Constraint> pending;
  for (const Distribution& package : survey_.packages) {
    by_name.emplace(NameInEnvironment(package.environment, package.normal_name), &package);
    for (const Requirement& each : package.requirements) {
      if (each.for_extra.empty() || may_have_been_asked_for(package, each)) {
        pending.push_back({&package, &each});
      }
    }
  }
  std::set<const Requirement*> seen;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const auto [user, requirement] = pending[next];
    if (!seen.insert(requirement).second) continue;
    if (requirement->for_extra.empty() || is_toolkit_wheel(user->normal_name) ||
        is_one_of(kLibraryExtras, requirement->for_extra)) {
      in_force_.push_back(pending[next]);
    }
    for (auto [entry, end] = by_name.equal_range({user->environment, requirement->name});
         entry != end; ++entry) {
      const Distribution* used = entry->second;
      direct_users_[used].insert(user);
      for (const Requirement& each : used->requirements) {
        if (includes(requirement->extras, each.for_extra)) pending.push_back({used, &each});
      }
    }
  }
}

void Relations::add_links() {
  std::multimap<NameInEnvironment, const Distribution*> by_soname;
  for (const SurveyedCode& file : survey_.code) {
    if (file.owner == nullptr || !file.binary.soname) continue;
    by_soname.emplace(NameInEnvironment(file.owner->environment, *file.binary.soname), file.owner);
  }
  for (const SurveyedFile& file : survey_.files) {
    if (file.owner == nullptr) continue;
    for (const Need& need : file.needs) {
      for (const SurveyedFile* copy : need.copies) {
        if (copy->owner != nullptr) direct_users_[copy->owner].insert(file.owner);
      }
    }
    for (const std::string& name : file.linkage.needed) {
      if (any(file.needs,
              [&](const Need& need) { return need.name == name && !need.copies.empty(); })) {
        continue;
      }
      for (auto [entry, end] = by_soname.equal_range({file.owner->environment, name}); entry != end;
           ++entry) {
        direct_users_[entry->second].insert(file.owner);
      }
    }
  }
}

void Relations::find_carriers() {
  std::set<const Distribution*> with_own_code;
  for (const SurveyedCode& file : survey_.code) {
    if (file.owner == nullptr) continue;
    (chooses_for_itself(file.binary) ? carriers_ : with_own_code).insert(file.owner);
  }
  for (const SurveyedFile& file : survey_.files) {
    if (file.triton) with_own_code.insert(file.owner);
  }
  for (const Distribution& package : survey_.packages) {
    if (with_own_code.count(&package) > 0) carriers_.erase(&package);
    if (is_toolkit_wheel(package.normal_name) || is_toolkit_conda_package(package.normal_name)) {
      carriers_.insert(&package);
    }
  }
}

void Relations::find_unused() {
  std::set<const PythonEnvironment*> with_gpu_package;
  const auto note = [&](const Distribution* package) {
    if (package != nullptr && !is_nvidia_library(package)) {
      with_gpu_package.insert(package->environment);
    }
  };
  for (const SurveyedCode& file : survey_.code) note(file.owner);
  for (const SurveyedFile& file : survey_.files) {
    if (file.triton || !file.needs.empty()) note(file.owner);
  }
  for (const Distribution& package : survey_.packages) {
    const CpuBuild* build = find_cpu_build(package.normal_name);
    if (build != nullptr && build->is_framework) note(&package);
  }
  // A process has loaded all that it shows.
  if (survey_.is_process) return;
  for (const Distribution& package : survey_.packages) {
    if (package.environment == nullptr || with_gpu_package.count(package.environment) == 0) {
      continue;
    }
    const bool is_wheel =
        package.kind == PackageKind::python && is_toolkit_wheel(package.normal_name);
    const bool is_back_end =
        is_one_of(kBackEndsOnRequest, package.normal_name) && !package.was_requested;
    if (!is_wheel && !is_back_end) continue;
    const bool has_user =
        any(users_of(&package), [&](const Distribution* user) { return !is_nvidia_library(user); });
    if (is_wheel ? !has_user : has_user) unused_.insert(&package);
  }
}

std::vector<const Distribution*> Relations::users_of(const Distribution* package) const {
  std::vector<const Distribution*> users{package};
  std::set<const Distribution*> seen{package};
  for (std::size_t next = 0; next < users.size(); ++next) {
    const auto direct = direct_users_.find(users[next]);
    if (direct == direct_users_.end()) continue;
    for (const Distribution* user : direct->second) {
      if (seen.insert(user).second) users.push_back(user);
    }
  }
  users.erase(users.begin());
  std::sort(users.begin(), users.end(), has_earlier_name);
  return users;
}

bool Relations::depends_on(const Distribution* user, const Distribution* used) const {
  return used != nullptr && includes(users_of(used), user);
}

const Distribution* Relations::answerable_for(const Distribution* package) const {
  if (!is_nvidia_library(package)) return package;
  // The one that most others stand on is the framework, and the rest are its add-ons.
  const Distribution* framework = package;
  std::pair<bool, std::size_t> most{false, 0};
  for (const Distribution* user : users_of(package)) {
    if (is_nvidia_library(user)) continue;
    const std::pair weight(survey_.has_code(*user), users_of(user).size() + 1);
    if (weight <= most) continue;
    most = weight;
    framework = user;
  }
  return framework;
}

const Distribution* Relations::requested_for(const Distribution* package) const {
  if (package == nullptr || package->was_requested) return nullptr;
  const std::vector<const Distribution*> users = users_of(package);
  const auto* found =
      find_first(users, [](const Distribution* user) { return user->was_requested; });
  return found != nullptr ? *found : nullptr;
}

std::vector<Constraint> Relations::constraints_on(std::string_view name,
                                                  const PythonEnvironment* environment) const {
  const Distribution* installed = survey_.in(environment, name);
  std::vector<Constraint> constraints;
  for (const Constraint& each : in_force_) {
    const Requirement& requirement = *each.requirement;
    if (each.by->environment != environment || requirement.name != name ||
        requirement.specifier.empty() || each.by->kind != PackageKind::python ||
        is_unused(each.by)) {
      continue;
    }
    const bool is_for_other_platform = !requirement.marker.empty() && !is_toolkit_wheel(name) &&
                                       installed != nullptr &&
                                       !admits(requirement.specifier, installed->version);
    if (!is_for_other_platform) constraints.push_back(each);
  }
  std::stable_sort(
      constraints.begin(), constraints.end(),
      [](const Constraint& a, const Constraint& b) { return has_earlier_name(a.by, b.by); });
  return constraints;
}

bool admits(const std::vector<Constraint>& constraints, std::string_view version) {
  return !any(constraints, [&](const Constraint& each) {
    return !admits(each.requirement->specifier, version);
  });
}

}  // namespace cuprobe
