// Builds for the CPU, and installations that another has written over or that have lost files.
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/result.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/units.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/base/requirement.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/parts.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

/// Twins share the first word of their names, and the names of their files.
bool is_gpu_twin(const Distribution& gpu, const Distribution& cpu, const Situation& situation) {
  const auto family = [](const Distribution& each) { return split(each.normal_name, '-')[0]; };
  const bool is_named_so =
      gpu.normal_name == cpu.normal_name + "-gpu" || cpu.normal_name == gpu.normal_name + "-cpu";
  return gpu.kind == cpu.kind && gpu.normal_name != cpu.normal_name && family(gpu) == family(cpu) &&
         !situation.relations.is_nvidia_library(&cpu) && !situation.survey.has_code(cpu) &&
         !cpu.has_unread_library && (is_named_so || situation.survey.has_code(gpu));
}

Diagnostics check_overwritten(const Situation& situation) {
  Diagnostics found;
  for (const SurveyedFile& file : situation.survey.files) {
    for (const Distribution* gpu : file.overwritten) {
      if (includes(file.overwritten, file.owner) || !is_gpu_twin(*gpu, *file.owner, situation) ||
          find_with(found, &Diagnostic::package, gpu) != nullptr) {
        continue;
      }
      found.push_back(
          {FindingId::gpu_build_overwritten, Severity::error, GpuBuildOverwritten{&file}, gpu});
    }
  }
  return found;
}

/// Whether each library of the package was read, and none of them is for a GPU.
bool is_for_the_cpu(const Distribution& package, const CpuBuild& build, const Survey& survey) {
  if (package.has_unread_library || survey.beside(package, build.plugins) != nullptr) return false;
  // A plug-in is another wheel, which only an environment can be expected to hold.
  if (build.route == GpuRoute::add_plugin && package.environment == nullptr) return false;
  // conda puts the libraries of PyTorch and of llama.cpp into packages of their own.
  const auto is_gpu_file = [&](const ListedLibrary& file) {
    return !build.gpu_file.empty() && contains(file.location.name(), build.gpu_file);
  };
  const auto adds_cuda = [&](const Distribution& other) {
    return package.environment != nullptr && other.environment == package.environment &&
           any(other.libraries, is_gpu_file);
  };
  const auto is_its_code = [&](const SurveyedCode& file) {
    return includes(file.claimants, &package) && has_compiled_code(file.binary);
  };
  const Distribution* carrier = survey.beside(package, normal_name(build.conda_package));
  const bool has_libraries =
      survey.file_of(package) != nullptr ||
      (carrier != nullptr && !carrier->has_unread_library && survey.file_of(*carrier) != nullptr);
  const auto is_written_over = [&](const SurveyedFile& file) {
    return file.owner != &package && includes(file.overwritten, &package);
  };
  return has_libraries && !any(survey.code, is_its_code) && !any(survey.packages, adds_cuda) &&
         !any(survey.files, is_written_over);
}

/// Then the GPU is used after all, and the build for the CPU may be there on purpose.
bool has_other_gpu_package(const Distribution& package, const Situation& situation) {
  return any(situation.survey.code, [&](const SurveyedCode& file) {
    const Distribution* owner = file.owner;
    return owner != nullptr && owner->environment == package.environment &&
           has_compiled_code(file.binary) && !chooses_for_itself(file.binary) &&
           !situation.relations.is_nvidia_library(owner);
  });
}

Diagnostics check_cpu_builds(const Situation& situation) {
  const Survey& survey = situation.survey;
  Diagnostics found;
  for (const Distribution& package : survey.packages) {
    const CpuBuild* build = find_cpu_build(package.normal_name);
    if (build == nullptr || !is_for_the_cpu(package, *build, survey)) continue;
    // A conda package carries a Python distribution of its own.
    Diagnostic* twin = find_first(found, [&](const Diagnostic& other) {
      return other.as<CpuOnlyBuild>()->build == build &&
             other.package->environment == package.environment &&
             (package.environment != nullptr || other.package->root == package.root);
    });
    if (twin != nullptr) {
      if (package.kind == PackageKind::conda) twin->package = &package;
      continue;
    }
    Severity severity =
        has_other_gpu_package(package, situation) ? Severity::warning : Severity::error;
    if (!build->is_framework) severity = Severity::note;
    found.push_back({FindingId::cpu_only_build, severity, CpuOnlyBuild{build}, &package});
  }
  return found;
}

Diagnostics check_absent_files(const Survey& survey) {
  // A library that some file needs is that file's `library_missing`.
  std::set<std::pair<const PythonEnvironment*, std::string_view>> needed;
  for (const SurveyedFile& file : survey.files) {
    for (const Need& need : file.needs) {
      if (need.copies.empty()) needed.emplace(file.environment, stem_of(need.name));
    }
  }
  Diagnostics found;
  for (const Distribution& package : survey.packages) {
    PackageIncomplete problem;
    for (const ListedLibrary& library : package.absent_libraries) {
      if (needed.count({package.environment, stem_of(library.path)}) == 0) {
        problem.paths.push_back(library.path);
      }
    }
    if (problem.paths.empty()) continue;
    found.push_back(
        {FindingId::package_incomplete, Severity::warning, std::move(problem), &package});
  }
  return found;
}

Diagnostics check_double_claims(const Situation& situation) {
  std::map<std::string, FileClaimedTwice> by_claimants;
  for (const SurveyedFile& file : situation.survey.files) {
    if (!file.is_input ||
        (find_cuda_library(file.library_name()) == nullptr && file.code == nullptr)) {
      continue;
    }
    // A conda package and the Python distribution that it carries are one and the same.
    for (const PackageKind kind : {PackageKind::python, PackageKind::conda}) {
      std::vector<const Distribution*> claimants = file.claimants;
      remove_where(claimants, [&](const Distribution* package) { return package->kind != kind; });
      if (claimants.size() < 2) continue;
      std::sort(
          claimants.begin(), claimants.end(),
          [](const Distribution* a, const Distribution* b) { return a->title() < b->title(); });
      std::string key = claimants[0]->location;
      for (const Distribution* package : claimants) key += ' ' + package->title();
      by_claimants.try_emplace(key, FileClaimedTwice{claimants, {}})
          .first->second.files.push_back(&file);
    }
  }
  Diagnostics found;
  for (auto& entry : by_claimants) {
    FileClaimedTwice& problem = entry.second;
    // It is harmless while the files are those of the one package that is still in use.
    const auto is_harmed = [&](const Distribution* package) {
      return !situation.relations.is_unused(package) &&
             any(problem.files, [&](const SurveyedFile* file) { return file->owner != package; });
    };
    const bool is_harmful = any(problem.claimants, is_harmed);
    found.push_back({FindingId::file_claimed_twice, Severity::warning, std::move(problem)});
    if (!is_harmful) found.back().make_optional();
  }
  return found;
}

}  // namespace

Diagnostics check_distributions(const Situation& situation) {
  Diagnostics found;
  for (const Error& error : situation.survey.damaged_metadata) {
    found.push_back({FindingId::metadata_damaged, Severity::warning, MetadataDamaged{error}});
  }
  if (situation.survey.is_process) return found;
  for (const Diagnostics& some :
       {check_overwritten(situation), check_cpu_builds(situation), check_double_claims(situation),
        check_absent_files(situation.survey)}) {
    found.insert(found.end(), some.begin(), some.end());
  }
  return found;
}

}  // namespace cuprobe
