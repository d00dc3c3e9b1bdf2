// What any advice must keep to: the other packages' pins and files, the GPUs and their drivers.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/package.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/requirement.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/relations.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// Whether its tool solves for all of a project at once, from a manifest that our commands edit.
inline bool is_project(const PythonEnvironment* environment) {
  return environment != nullptr && (environment->installer == Installer::uv_project ||
                                    environment->installer == Installer::pixi);
}

/// What the environment's packages ask of one of them. A project's own requirement is left out,
/// since the command rewrites it.
inline std::vector<Constraint> binding_constraints(std::string_view name,
                                                   const PythonEnvironment* environment,
                                                   const Situation& situation) {
  std::vector<Constraint> constraints = situation.relations.constraints_on(name, environment);
  // The other members of a workspace are editable too, but the project requires them.
  remove_where(constraints, [&](const Constraint& each) {
    return is_project(environment) && each.by->is_editable &&
           situation.relations.users_of(each.by).empty();
  });
  return constraints;
}

/// A requirement on a package with all that the environment's other packages ask of it, and with a
/// bound of ours. Empty where those rule `sample`, a version within the bound, out.
inline std::optional<Requirement> within_constraints(std::string name, const std::string& bound,
                                                     std::string_view sample,
                                                     const PythonEnvironment* environment,
                                                     const Situation& situation) {
  std::vector<Constraint> ranges = binding_constraints(name, environment, situation);
  const auto is_pin = [](const Constraint& each) { return !each.requirement->pin().empty(); };
  if (const Constraint* pinned = find_first(ranges, is_pin)) {
    const Requirement& theirs = *pinned->requirement;
    remove_where(ranges, is_pin);
    // A pin is a sample of itself, and 12.4.* may reach as far as 12.4.999.
    const std::string highest = join(split(theirs.pin(), '*'), "999");
    if (!admits(bound, highest) || !admits(ranges, highest)) return std::nullopt;
    return Requirement{std::move(name), {}, theirs.specifier};
  }
  if (!sample.empty() && !admits(ranges, sample)) return std::nullopt;
  std::vector<std::string> clauses;
  for (const Constraint& each : ranges) {
    const std::string& specifier = each.requirement->specifier;
    if (!includes(clauses, specifier)) clauses.push_back(specifier);
  }
  if (!bound.empty()) clauses.push_back(bound);
  return Requirement{std::move(name), {}, join(clauses, ",")};
}

/// Keeps the very build that is installed, wherever it came from.
inline Requirement as_installed(const Distribution& package) {
  return {package.normal_name, {}, "==" + package.version};
}

/// The other frameworks that require NVIDIA's wheels here. An installer minds their pins only where
/// a command names them.
inline std::vector<const Distribution*> other_users_of_wheels(const Distribution& package,
                                                              const Situation& situation) {
  const Relations& relations = situation.relations;
  std::vector<const Distribution*> users;
  for (const Distribution& other : situation.survey.packages) {
    if (&other == &package || other.environment != package.environment ||
        other.kind != PackageKind::python || relations.is_nvidia_library(&other)) {
      continue;
    }
    const bool has_wheel = any(other.requirements, [&](const Requirement& each) {
      return is_toolkit_wheel(each.name) &&
             relations.depends_on(&other, situation.survey.beside(other, each.name));
    });
    if (has_wheel && !relations.depends_on(&other, &package)) users.push_back(&other);
  }
  return users;
}

/// The wheels in use whose files their twins for this major version of CUDA would write over.
inline std::vector<const Distribution*> wheels_displaced_by(int cuda_major,
                                                            const PythonEnvironment* environment,
                                                            const Situation& situation) {
  std::vector<const Distribution*> wheels;
  for (const Distribution& each : situation.survey.packages) {
    if (each.environment == environment && each.kind == PackageKind::python &&
        !situation.relations.is_unused(&each) &&
        shares_files_with_twin(each.normal_name, cuda_major)) {
      wheels.push_back(&each);
    }
  }
  return wheels;
}

/// Null where conda has installed no package of that name there.
inline const Distribution* conda_package_beside(const Distribution& package, std::string_view name,
                                                const Survey& survey) {
  return find_first(survey.packages, [&](const Distribution& other) {
    return other.kind == PackageKind::conda && other.environment != nullptr &&
           other.environment == package.environment && other.name == name;
  });
}

/// Whether it is conda's, or the Python distribution that one of conda's carries. pip would change
/// that behind conda's back.
inline bool came_by_conda(const Distribution& package, const Survey& survey) {
  if (package.kind == PackageKind::conda) return true;
  return any(survey.packages, [&](const Distribution& other) {
    const auto is_listed_there = [&](const ListedLibrary& library) {
      return find_with(other.libraries, &ListedLibrary::location, library.location) != nullptr;
    };
    return other.kind == PackageKind::conda && any(package.libraries, is_listed_there);
  });
}

/// Empty where no GPU is known.
inline std::optional<Capability> oldest_gpu_of(const Columns& columns) {
  std::optional<Capability> oldest;
  for (const Column& column : columns) {
    oldest = std::min(oldest.value_or(column.platform.gpu), column.platform.gpu);
  }
  return oldest;
}

/// Whether every GPU and driver can run code of this major version of CUDA.
inline bool all_can_use_cuda(int major, const Columns& columns) {
  return !any(columns, [&](const Column& column) {
    const Platform& platform = column.platform;
    return last_toolkit_major_for(platform.gpu).value_or(major) < major ||
           (platform.driver && platform.driver->major < major);
  });
}

/// The same for the builds on PyPI and conda-forge. Before CUDA 13, a Jetson needs JetPack's own.
inline bool all_can_use_packages_for(int major, const Columns& columns) {
  constexpr int kFirstCudaForEveryArm = 13;
  const auto is_jetsons = [](const Column& column) { return is_jetson(column.platform.gpu); };
  return all_can_use_cuda(major, columns) &&
         (major >= kFirstCudaForEveryArm || !any(columns, is_jetsons));
}

}  // namespace cuprobe
