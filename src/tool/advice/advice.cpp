// Picks the advice for each kind of problem, and holds the kinds that need only a few lines.
#include "tool/advice/advice.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/remedy.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/rules/relations.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// The same release of a conda package, in its build for CUDA.
Advice advise_conda_build(const Distribution& package, const Situation& situation) {
  const bool needs_cuda_12 = !all_can_use_cuda(13, situation.columns);
  if (situation.columns.empty() || (needs_cuda_12 && !all_can_use_cuda(12, situation.columns))) {
    return {};
  }
  InstallWithConda install{{cat(package.name, '=', package.version, "=cuda*")},
                           driver_for_solver(situation)};
  if (needs_cuda_12) install.specs.emplace_back("cuda-version=12");
  return {package.environment, {install}};
}

const Distribution* conda_package_beside(const Distribution& package, std::string_view name,
                                         const Survey& survey) {
  return find_first(survey.packages, [&](const Distribution& other) {
    return other.kind == PackageKind::conda && other.environment != nullptr &&
           other.environment == package.environment && other.name == name;
  });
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
           all_can_use_cuda(each.cuda_major, situation.columns);
  });
  if (wheel == nullptr) return {};
  Requirement wanted = parse_requirement(join(split(wheel->package, '%'), cat(wheel->cuda_major)));
  std::vector<Requirement> limits;
  const NvidiaLibrary& cudnn = *find_cuda_library("libcudnn");
  if (const auto unfit = first_unfit_release(cudnn, oldest_gpu_of(situation.columns));
      !unfit.empty()) {
    limits.push_back({wheel_of(cudnn, wheel->cuda_major), {}, cat('<', unfit)});
  }
  if (build.route == GpuRoute::add_plugin) {
    // An old release has no such extra, and an installer would only warn of that.
    for (const Constraint& each :
         situation.relations.constraints_on(wanted.name, package.environment)) {
      limits.push_back(*each.requirement);
    }
    return {package.environment, {Upgrade{wanted, limits}}};
  }
  if (own->linkage.machine != kEmX86_64 || wanted.name == package.normal_name) return {};
  wanted.specifier = "==" + package.version;
  limits.insert(limits.begin(), wanted);
  return {package.environment, {Uninstall{{&package}}, Install{limits}}};
}

Advice advise_on(const CpuOnlyBuild& problem, const Distribution& package,
                 const Situation& situation) {
  const CpuBuild& build = *problem.build;
  if (const Distribution* conda =
          conda_package_beside(package, build.conda_package, situation.survey)) {
    return advise_conda_build(*conda, situation);
  }
  if (package.kind != PackageKind::python) return {};
  if (build.route == GpuRoute::torch_index) return advise_torch_build(package, situation);
  return advise_gpu_wheel(package, build, situation);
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
    const bool is_too_new = torch->cuda && !all_can_use_cuda(torch->cuda->major, situation.columns);
    return is_too_new ? advise_conda_build(*conda, situation) : Advice();
  }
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

std::optional<Requirement> within_constraints(std::string name, const std::string& bound,
                                              std::string_view sample,
                                              const PythonEnvironment* environment,
                                              const Situation& situation) {
  std::vector<std::string> clauses;
  for (const Constraint& each : situation.relations.constraints_on(name, environment)) {
    const Requirement& theirs = *each.requirement;
    // A pin is a sample of itself.
    const bool fits = theirs.pin().empty() ? sample.empty() || admits(theirs.specifier, sample)
                                           : admits(bound, theirs.pin());
    if (!fits) return std::nullopt;
    if (!theirs.pin().empty()) return Requirement{std::move(name), {}, theirs.specifier};
    if (!includes(clauses, theirs.specifier)) clauses.push_back(theirs.specifier);
  }
  if (!bound.empty()) clauses.push_back(bound);
  return Requirement{std::move(name), {}, join(clauses, ",")};
}

std::optional<Capability> oldest_gpu_of(const Columns& columns) {
  std::optional<Capability> oldest;
  for (const Column& column : columns) {
    oldest = std::min(oldest.value_or(column.platform.gpu), column.platform.gpu);
  }
  return oldest;
}

bool all_can_use_cuda(int major, const Columns& columns) {
  return !any(columns, [&](const Column& column) {
    const Platform& platform = column.platform;
    return last_toolkit_major_for(platform.gpu).value_or(major) < major ||
           (platform.driver && platform.driver->major < major);
  });
}

std::optional<CudaVersion> driver_for_solver(const Situation& situation) {
  if (situation.survey.is_local) return std::nullopt;
  CudaVersion oldest = newest_known_cuda();
  for (const Column& column : situation.columns) {
    oldest = std::min(oldest, column.platform.driver.value_or(oldest));
  }
  return oldest;
}

}  // namespace cuprobe
