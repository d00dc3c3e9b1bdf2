// Picks the advice for each kind of problem, and holds the kinds that exchange a whole package.
#include "tool/advice/advice.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/remedy.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/advice/actions.hpp"
#include "tool/advice/bounds.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/requirement.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/relations.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

const NvidiaLibrary& cudnn() { return *find_cuda_library("libcudnn"); }

/// Keeps an installer from a cuDNN that has dropped one of the GPUs.
std::vector<Requirement> limits_on_cudnn(int cuda_major, const Columns& columns) {
  const std::string_view unfit = first_unfit_release(cudnn(), oldest_gpu_of(columns));
  if (unfit.empty()) return {};
  return {{wheel_of(cudnn(), cuda_major), {}, cat('<', unfit)}};
}

/// The driver for conda's solver to assume. Empty on this machine, where it asks the real one.
std::optional<CudaVersion> driver_for_solver(const Situation& situation) {
  if (situation.survey.is_local) return std::nullopt;
  CudaVersion oldest = newest_known_cuda();
  for (const Column& column : situation.columns) {
    oldest = std::min(oldest, column.platform.driver.value_or(oldest));
  }
  return oldest;
}

bool has_extra(const Distribution* package, std::string_view extra) {
  return package != nullptr &&
         find_with(package->requirements, &Requirement::for_extra, extra) != nullptr;
}

Advice advise_plugin(const Distribution& package, Requirement wanted,
                     std::vector<Requirement> limits, const Situation& situation) {
  const std::vector<const Distribution*> others = other_users_of_wheels(package, situation);
  if (others.empty()) {
    for (const Constraint& each :
         binding_constraints(wanted.name, package.environment, situation)) {
      limits.push_back(*each.requirement);
    }
    // An old release has no such extra, and an installer would only warn of that.
    return {package.environment, {Upgrade{wanted, limits}}};
  }
  const Distribution* host = situation.survey.beside(package, wanted.name);
  if (!has_extra(host, wanted.extras[0])) return {};
  wanted.specifier = as_installed(*host).specifier;
  limits.insert(limits.begin(), wanted);
  for (const Distribution* other : others) {
    if (!is_project(package.environment)) limits.push_back(as_installed(*other));
  }
  return {package.environment, {Install{limits}}};
}

Advice advise_gpu_wheel(const Distribution& package, const CpuBuild& build,
                        const Situation& situation) {
  const SurveyedFile* own = situation.survey.file_of(package);
  if (own == nullptr || own->is_windows || situation.columns.empty()) return {};
  const std::vector<GpuWheel> wheels = gpu_wheels_of(build);
  const GpuWheel* wheel = find_first(wheels, [&](const GpuWheel& each) {
    const auto is_beyond = [&](const Column& column) {
      return column.platform.gpu < each.oldest_gpu || column.platform.gpu > each.newest_gpu;
    };
    return package.release() >= each.first_release && !any(situation.columns, is_beyond) &&
           all_can_use_packages_for(each.cuda_major, situation.columns) &&
           wheels_displaced_by(each.cuda_major, package.environment, situation).empty();
  });
  if (wheel == nullptr) return {};
  Requirement wanted = parse_requirement(join(split(wheel->package, '%'), cat(wheel->cuda_major)));
  std::vector<Requirement> limits = limits_on_cudnn(wheel->cuda_major, situation.columns);
  if (build.route == GpuRoute::add_plugin) return advise_plugin(package, wanted, limits, situation);
  // If another framework's pins left no solution, the user would be without either build.
  if (own->linkage.machine != kEmX86_64 || wanted.name == package.normal_name ||
      !other_users_of_wheels(package, situation).empty()) {
    return {};
  }
  wanted.specifier = as_installed(package).specifier;
  limits.insert(limits.begin(), wanted);
  return {package.environment, {Uninstall{{&package}}, Install{limits}}};
}

/// The same release of a conda package or the last before it, in a build for CUDA.
Advice advise_conda_build(const Distribution& package, const Situation& situation) {
  const Columns& columns = situation.columns;
  const int cuda_major = all_can_use_cuda(13, columns) ? 13 : 12;
  if (columns.empty() || !all_can_use_packages_for(cuda_major, columns)) return {};
  // Either of these holds the solver to the build for the CPU, so it would find no solution.
  for (const std::string& name : {package.name + "-cpu", std::string("cpuonly")}) {
    if (conda_package_beside(package, name, situation.survey) != nullptr) return {};
  }
  // The installed release may have no such build, as none after PyTorch 2.14 has for CUDA 12.
  InstallWithConda install{{cat(package.name, " <=", package.version, " cuda*")},
                           driver_for_solver(situation),
                           cuda_major};
  if (cuda_major == 12) install.specs.emplace_back("cuda-version=12");
  if (const auto unfit = first_unfit_release(cudnn(), oldest_gpu_of(columns)); !unfit.empty()) {
    install.specs.push_back(cat(conda_package_of(cudnn(), cuda_major), '<', unfit));
  }
  return {package.environment, {install}};
}

Advice advise_on(const CpuOnlyBuild& problem, const Distribution& package,
                 const Situation& situation) {
  const CpuBuild& build = *problem.build;
  if (const Distribution* conda =
          conda_package_beside(package, build.conda_package, situation.survey)) {
    return advise_conda_build(*conda, situation);
  }
  if (package.kind != PackageKind::python || came_by_conda(package, situation.survey)) return {};
  if (build.route == GpuRoute::torch_index) return advise_torch_build(package, situation);
  return advise_gpu_wheel(package, build, situation);
}

/// For a package that is named for a CUDA which the GPUs cannot use: its twin for an earlier one.
Advice advise_twin(const Distribution& package, const Situation& situation) {
  const Survey& survey = situation.survey;
  const Columns& columns = situation.columns;
  const CudaTwin* twin = find_cuda_twin(package.normal_name);
  if (twin == nullptr || came_by_conda(package, survey) ||
      all_can_use_cuda(twin->cuda_major + 1, columns) ||
      !all_can_use_packages_for(twin->cuda_major, columns) ||
      oldest_gpu_of(columns) < twin->oldest_gpu ||
      !other_users_of_wheels(package, situation).empty()) {
    return {};
  }
  Uninstall old;
  for (const Distribution& each : survey.packages) {
    if (each.environment != package.environment) continue;
    const bool is_old = is_one_of(twin->names, each.normal_name);
    if (is_old) old.packages.push_back(&each);
    // Whatever requires it by name would bring it back.
    if (!is_old && !each.is_editable && each.requirement_on(package.normal_name) != nullptr) {
      return {};
    }
  }
  Install install{{parse_requirement(twin->wanted)}};
  Requirement& wanted = install.wanted[0];
  const Distribution* host = survey.beside(package, wanted.name);
  wanted.specifier = host != nullptr ? as_installed(*host).specifier : "<=" + package.version;
  if (!has_extra(host != nullptr ? host : &package, wanted.extras[0])) return {};
  if (twin->brings_cudnn) add_all(limits_on_cudnn(twin->cuda_major, columns), install.wanted);
  // CuPy would load the old NVRTC, whatever its own CUDA. A project's tool removes these by itself.
  const std::vector<const Distribution*> users = old.packages;
  for (const Distribution& each : survey.packages) {
    const auto needs_it = [&](const Distribution* user) {
      return situation.relations.depends_on(user, &each);
    };
    if (!is_project(package.environment) && is_toolkit_wheel(each.normal_name) &&
        any(users, needs_it)) {
      old.packages.push_back(&each);
    }
  }
  return {package.environment, {old, install}};
}

Advice advise_on(const PackageTrouble& trouble, const Diagnostic& diagnostic,
                 const Situation& situation) {
  const Remedy& remedy = trouble.remedy;
  const bool wants_other_build =
      remedy.build != Remedy::Build::none && !remedy.unset && !remedy.older_driver;
  if (trouble.topic == PackageTopic::limits || !wants_other_build ||
      diagnostic.severity == Severity::note) {
    return {};
  }
  const Distribution& package = *diagnostic.package;
  // A second wheel has written over the one that the framework asks for.
  for (const std::size_t file : trouble.judged->files) {
    const SurveyedCode& code = situation.survey.code[file];
    if (!code.overwritten.empty() && situation.relations.is_nvidia_library(&package)) {
      return advise_on(FileClaimedTwice{code.claimants, {}}, situation);
    }
  }
  const Distribution& lead = *situation.relations.answerable_for(&package);
  if (is_one_of(kTorchPackages, lead.normal_name)) {
    const Distribution* conda = conda_package_beside(lead, kTorchCondaPackage, situation.survey);
    if (conda == nullptr) return advise_torch_build(lead, situation);
    const Distribution* torch = situation.survey.beside(lead, kTorchNames);
    if (torch->cuda && !all_can_use_cuda(torch->cuda->major, situation.columns)) {
      return advise_conda_build(*conda, situation);
    }
  }
  if (Advice twin = advise_twin(lead, situation); !twin.actions.empty()) return twin;
  return remedy.gpu_is_older ? advise_older_release(package, situation) : Advice();
}

Advice advise_on(const BuiltForOtherFramework& problem, const Distribution& package,
                 const Situation& situation) {
  const Distribution& framework = *problem.framework;
  if (problem.sign != BuiltForOtherFramework::Sign::other_release) {
    const bool needs_newer_torch = Version::of(problem.pin) > framework.release();
    if (needs_newer_torch && !is_one_of(kTorchCompanions, package.normal_name)) {
      return advise_torch_build(framework, situation);
    }
    return advise_on_add_on(package, framework, !problem.pin.empty(), situation);
  }
  // The plug-in follows its host, which the other packages pin.
  Requirement wanted{package.normal_name, {}, "==" + framework.version};
  if (package.kind != PackageKind::python) return {};
  return {package.environment, {Install{{wanted}}}};
}

}  // namespace

Advice advise(const Diagnostic& diagnostic, const Situation& situation) {
  if (const auto* problem = diagnostic.as<LibraryMissing>()) return advise_on(*problem, situation);
  if (const auto* problem = diagnostic.as<LibraryMismatch>()) return advise_on(*problem, situation);
  if (const auto* problem = diagnostic.as<FileClaimedTwice>()) {
    return advise_on(*problem, situation);
  }
  if (const auto* problem = diagnostic.as<CompilerMismatch>()) {
    return advise_on(*problem, situation);
  }
  if (const auto* problem = diagnostic.as<LibraryOutOfReach>()) {
    return {problem->needs[0].user->environment, {AddToLibraryPath{problem->folders}}};
  }
  // Nobody can install another build of a package that is the user's own.
  if (diagnostic.package == nullptr || diagnostic.package->is_editable) return {};
  const Distribution& package = *diagnostic.package;
  if (const auto* problem = diagnostic.as<PackageTrouble>()) {
    return advise_on(*problem, diagnostic, situation);
  }
  if (const auto* problem = diagnostic.as<CpuOnlyBuild>()) {
    return advise_on(*problem, package, situation);
  }
  if (came_by_conda(package, situation.survey)) return {};
  if (const auto* problem = diagnostic.as<BuiltForOtherFramework>();
      problem != nullptr && problem->framework != nullptr) {
    return advise_on(*problem, package, situation);
  }
  if (const auto* problem = diagnostic.as<NoBuildForThisCuda>()) {
    return advise_on_add_on(package, *problem->framework,
                            problem->offered.back() < problem->framework->cuda, situation);
  }
  if (const auto* problem = diagnostic.as<GpuBuildOverwritten>()) {
    return {package.environment, {Uninstall{{problem->file->owner}}, Reinstall{{&package}}}};
  }
  if (diagnostic.as<PackageIncomplete>() != nullptr) {
    return {package.environment, {Reinstall{{&package}}}};
  }
  return {};
}

}  // namespace cuprobe
