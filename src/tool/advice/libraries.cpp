// How to get one of NVIDIA's libraries that is missing, hidden, or of the wrong release.
#include "core/nvidia/libraries.hpp"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/package.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/ldso/search.hpp"
#include "tool/advice/actions.hpp"
#include "tool/advice/advice.hpp"
#include "tool/advice/bounds.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/requirement.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/loading.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

/// The releases of a library that fit its user and the GPUs, and one of them.
struct Releases {
  std::string specifier{};
  std::string sample{};
};

Releases releases_for(const UnmetNeed& unmet, const Situation& situation) {
  const NvidiaLibrary& library = *unmet.need->library();
  const Version soname(version_in_name(unmet.need->name));
  const bool is_part = unmet.need->is_opened_later && unmet.user->release.size() > 2;
  if (is_part) {
    return {cat("==", unmet.user->release.first(3), ".*"), to_string(unmet.user->release)};
  }
  const bool is_by_soname = is_versioned_by_soname(library) && soname.is_known();
  const Version unfit = Version::of(first_unfit_release(library, oldest_gpu_of(situation.columns)));
  if (unfit.is_known() && (!is_by_soname || soname[0] == unfit[0])) {
    // The last of the series before, whatever its patch.
    const Version sample{unfit[0], unfit[1] - 1, 99};
    return {cat(is_by_soname ? cat(">=", soname[0], ',') : "", '<', unfit), to_string(sample)};
  }
  return {is_by_soname ? cat("==", soname[0], ".*") : ""};
}

/// The same for a wheel, whose name may serve later versions of CUDA too.
Releases wheel_releases_for(const UnmetNeed& unmet, int cuda_major, const Situation& situation) {
  const Releases releases = releases_for(unmet, situation);
  const auto major = wheel_major_for(*unmet.need->library(), cuda_major);
  return releases.specifier.empty() && major ? Releases{cat("==", *major, ".*")} : releases;
}

/// Keeps conda's other CUDA packages where they are, if they are of this major version.
std::string cuda_version_spec(const Distribution& package, int cuda_major, const Survey& survey) {
  const Distribution* installed = conda_package_beside(package, "cuda-version", survey);
  const bool stays = installed != nullptr && installed->release()[0] == cuda_major;
  return cat("cuda-version=", stays ? installed->version : cat(cuda_major));
}

Advice advise_conda_packages(const std::vector<UnmetNeed>& needs, int cuda_major,
                             const Situation& situation) {
  InstallWithConda install{{}, std::nullopt};
  for (const UnmetNeed& unmet : needs) {
    const std::string name = conda_package_of(*unmet.need->library(), cuda_major);
    if (name.empty()) return {};
    const std::string releases =
        name == "cudatoolkit" ? cat('=', cuda_major) : releases_for(unmet, situation).specifier;
    insert_sorted(install.specs, name + releases);
  }
  install.specs.push_back(cuda_version_spec(*needs[0].user->owner, cuda_major, situation.survey));
  return {needs[0].user->environment, {install}};
}

/// "tensorflow[and-cuda]==2.20.0". Empty where no extra of the package brings its libraries.
std::optional<Requirement> with_library_extra(const Distribution* package) {
  if (package == nullptr || !local_label(package->version).empty()) return std::nullopt;
  const Requirement* listed = find_first(package->requirements, [](const Requirement& each) {
    return is_one_of(kLibraryExtras, each.for_extra);
  });
  if (listed == nullptr) return std::nullopt;
  return Requirement{package->normal_name, {listed->for_extra}, "==" + package->version};
}

Advice advise_wheels(const std::vector<UnmetNeed>& needs, int cuda_major,
                     const Situation& situation) {
  const SurveyedFile& user = *needs[0].user;
  // Another major version's libraries would only make the mix worse.
  if (user.owner != nullptr && user.owner->cuda && user.owner->cuda->major != cuda_major) return {};
  std::optional<Requirement> with_extra = with_library_extra(user.owner);
  // An extra brings all of its wheels, over those that another framework pins.
  if (with_extra && !other_users_of_wheels(*user.owner, situation).empty()) with_extra.reset();
  std::map<std::string, Requirement> wheels;
  std::vector<Requirement> bounded;
  Reinstall damaged;
  AddToLibraryPath path;
  for (const UnmetNeed& unmet : needs) {
    const NvidiaLibrary& library = *unmet.need->library();
    const std::string name = wheel_of(library, cuda_major);
    // An installer would say that a damaged wheel is there already.
    const Distribution* installed = situation.survey.in(user.environment, name);
    if (installed != nullptr && !installed->absent_libraries.empty()) {
      if (!includes(damaged.packages, installed)) damaged.packages.push_back(installed);
      continue;
    }
    const Releases releases = wheel_releases_for(unmet, cuda_major, situation);
    const auto wanted =
        within_constraints(name, releases.specifier, releases.sample, user.environment, situation);
    if (name.empty() || !wanted ||
        !is_on_pypi(library, Version(version_in_name(unmet.need->name))[0])) {
      return {};
    }
    if (wheels.emplace(name, *wanted).second && !releases.sample.empty()) {
      bounded.push_back(*wanted);
    }
    if (is_optional_need(user, *unmet.need)) with_extra.reset();
    if (user.owner != nullptr && !user.is_windows &&
        !finds_in_wheels(*user.owner, library, cuda_major, situation.survey)) {
      insert_sorted(path.folders, user.owner->real_root + folder_in_wheel(library, cuda_major));
    }
  }
  Install install;
  for (const auto& [name, wanted] : wheels) install.wanted.push_back(wanted);
  if (with_extra && !wheels.empty()) {
    install.wanted = bounded;
    install.wanted.insert(install.wanted.begin(), *with_extra);
  }
  Advice advice{user.environment};
  if (!damaged.packages.empty()) advice.actions.emplace_back(damaged);
  if (!install.wanted.empty()) advice.actions.emplace_back(install);
  if (!path.folders.empty()) advice.actions.emplace_back(path);
  return advice;
}

/// Takes out the one entry that leads to the wrong copy. Where the driver lies there too, the right
/// copy's folder goes before it instead.
Advice advise_on_variable(const UnmetNeed& unmet, const Survey& survey) {
  const Need& need = *unmet.need;
  const bool is_preloaded = need.via == Via::preload;
  RemoveFromVariable removal{to_string(*need.via), "", {}};
  for (const PathEntry& entry : is_preloaded ? survey.preloads : survey.library_path) {
    const bool leads_to_it = is_preloaded ? stem_of(entry.text) == stem_of(need.name)
                                          : entry.real_folder == need.copies[0]->real_folder;
    if (leads_to_it && entry.holds_driver) {
      return {unmet.user->environment, {AddToLibraryPath{{need.hidden->real_folder}}}};
    }
    if (leads_to_it) {
      removal.entry = entry.text;
    } else {
      removal.other_entries.push_back(entry.text);
    }
  }
  if (removal.entry.empty() || unmet.user->in_image) return {};
  return {unmet.user->environment, {removal}};
}

}  // namespace

Advice advise_on(const LibraryMissing& problem, const Situation& situation) {
  const SurveyedFile& user = *problem.needs[0].user;
  // The other CUDA's libraries would only bring the next error.
  if (problem.framework != nullptr) {
    return advise_on_add_on(*user.owner, *problem.framework,
                            problem.cuda_major < problem.framework->cuda->major, situation);
  }
  if (problem.loaded_major || !all_can_use_packages_for(problem.cuda_major, situation.columns)) {
    return {};
  }
  std::vector<UnmetNeed> needs = problem.needs;
  remove_where(needs, [&](const UnmetNeed& unmet) {
    return unmet.need->library() == nullptr ||
           cuda_major_of(unmet.need->name).value_or(problem.cuda_major) != problem.cuda_major;
  });
  if (needs.empty()) return {};
  const bool is_condas = user.owner != nullptr && came_by_conda(*user.owner, situation.survey);
  return is_condas ? advise_conda_packages(needs, problem.cuda_major, situation)
                   : advise_wheels(needs, problem.cuda_major, situation);
}

Advice advise_on(const LibraryMismatch& problem, const Situation& situation) {
  const UnmetNeed& unmet = problem.needs[0];
  if (unmet.need->copies.empty() || problem.kind == LibraryMismatch::Kind::mixed_release) return {};
  if (unmet.need->hidden != nullptr) return advise_on_variable(unmet, situation.survey);
  const SurveyedFile& copy = *unmet.need->copies[0];
  const Distribution* wheel = copy.owner;
  if (wheel == nullptr || wheel->kind != PackageKind::python || !wheel->installed ||
      wheel == unmet.user->owner) {
    return {};
  }
  // A second wheel wrote over the right copy, so the first only has to write it again.
  for (const Distribution* other : copy.claimants) {
    if (other != wheel && other->kind == PackageKind::python) {
      return {wheel->environment, {Reinstall{{other}}}};
    }
  }
  const int cuda_major = cuda_major_in_package_name(wheel->normal_name)
                             .value_or(cuda_major_for(*unmet.user, *unmet.need, situation.survey));
  const Releases releases = wheel_releases_for(unmet, cuda_major, situation);
  const auto wanted = within_constraints(wheel->normal_name, releases.specifier, releases.sample,
                                         wheel->environment, situation);
  if (!wanted) return {};
  // Going past a pin would break the package that has it.
  if (!admits(wanted->specifier, wheel->version)) return {wheel->environment, {Install{{*wanted}}}};
  if (!wanted->pin().empty() && !ends_with(wanted->pin(), "*")) return {};
  // A bare name would keep the pin that a project has for it.
  Requirement newer = *wanted;
  if (is_project(wheel->environment)) {
    newer.specifier += cat(newer.specifier.empty() ? ">" : ",>", wheel->release());
  }
  return {wheel->environment, {Upgrade{newer, {}}}};
}

Advice advise_on(const FileClaimedTwice& problem, const Situation& situation) {
  // The one that stays is the one that is required, and among equals the one for the later CUDA.
  const auto claim_to_stay = [&](const Distribution* package) {
    const bool is_required = any(situation.survey.packages, [&](const Distribution& other) {
      return other.environment == package->environment &&
             !situation.relations.is_nvidia_library(&other) &&
             other.requirement_on(package->normal_name) != nullptr;
    });
    return std::pair(is_required, package->normal_name);
  };
  const Distribution* kept = problem.claimants[0];
  for (const Distribution* package : problem.claimants) {
    if (package->kind != PackageKind::python) return {};
    if (claim_to_stay(package) > claim_to_stay(kept)) kept = package;
  }
  Uninstall others{problem.claimants};
  remove_where(others.packages, [&](const Distribution* package) { return package == kept; });
  // Uninstalling takes the shared files away, so the one that stays has to write them again.
  return {kept->environment, {others, Reinstall{{kept}}}};
}

Advice advise_older_release(const Distribution& package, const Situation& situation) {
  const bool is_condas = package.kind == PackageKind::conda;
  const Distribution* toolkit = conda_package_beside(package, "cuda-version", situation.survey);
  std::optional<int> cuda_major = cuda_major_in_package_name(package.normal_name);
  if (is_condas && toolkit != nullptr) cuda_major = toolkit->release()[0];
  const NvidiaLibrary* library = library_of_package(package.normal_name);
  if (library == nullptr || !cuda_major ||
      !all_can_use_packages_for(*cuda_major, situation.columns)) {
    return {};
  }
  const Version unfit =
      Version::of(first_unfit_release(*library, oldest_gpu_of(situation.columns)));
  if (!unfit.is_known() || package.release() < unfit) return {};
  if (is_condas) {
    const std::string older =
        cat(conda_package_of(*library, *cuda_major), ">=", unfit[0], ",<", unfit);
    const std::string same_cuda = cuda_version_spec(package, *cuda_major, situation.survey);
    return {package.environment, {InstallWithConda{{older, same_cuda}, std::nullopt}}};
  }
  const auto wanted = within_constraints(package.normal_name, cat('<', unfit),
                                         to_string(Version{unfit[0], unfit[1] - 1, 99}),
                                         package.environment, situation);
  return wanted ? Advice{package.environment, {Install{{*wanted}}}} : Advice();
}

}  // namespace cuprobe
