// Sorts the files with device code into packages, judges them, and puts the likeliest culprit
// first.
#include "tool/rules/verdicts.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <cuprobe/version.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/assess.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/base/glob.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/rules/cuda_variants.hpp"
#include "tool/rules/file_verdict.hpp"
#include "tool/rules/relations.hpp"

namespace cuprobe {
namespace {

std::vector<JudgedPackage> packages_with_code(const Situation& situation) {
  const Survey& survey = situation.survey;
  std::vector<JudgedPackage> packages;
  std::map<const Distribution*, std::size_t> place_of;
  for (std::size_t file = 0; file < survey.code.size(); ++file) {
    const Distribution* owner = survey.code[file].owner;
    if (owner == nullptr) continue;
    if (place_of.emplace(owner, packages.size()).second) packages.emplace_back().package = owner;
    packages[place_of[owner]].files.push_back(file);
  }
  std::map<const Distribution*, std::set<std::string>> linked;
  for (const SurveyedFile& file : survey.files) {
    for (const std::string& name : file.linkage.needed) {
      linked[file.owner].insert(lower(file_name(name)));
    }
  }
  for (JudgedPackage& judged : packages) {
    const Distribution* package = judged.package;
    // In an environment, a library may also be opened by a package that does not link it.
    const bool has_users =
        !situation.relations.users_of(package).empty() ||
        (package->installed && any(packages, [&](const JudgedPackage& other) {
           return other.package != package && other.package->environment == package->environment;
         }));
    std::vector<const SurveyedCode*> files;
    for (const std::size_t file : judged.files) files.push_back(&survey.code[file]);
    judged.parts = parts_of(files, linked[package], has_users);
    for (PackagePart& part : judged.parts) {
      if (is_passed_over(*part.file, survey)) part.kind = PackagePart::Kind::extra;
    }
  }
  return packages;
}

bool is_essential_library(std::string_view name) {
  const NvidiaLibrary* library = find_nvidia_library(name);
  return library != nullptr && library->use == LibraryUse::essential;
}

OtherFiles other_files_of(const Distribution* package, const Survey& survey) {
  OtherFiles others;
  for (const SurveyedFile& file : survey.files) {
    others.were_written_over |=
        file.code != nullptr && file.owner != package && includes(file.claimants, package);
    if (file.owner != package) continue;
    others.link_cuda |= file.code == nullptr && any(file.linkage.needed, find_nvidia_library);
    others.link_kernel_library |= any(file.linkage.needed, is_essential_library);
    others.hold_a_compiler |= file.compiler.has_value();
  }
  return others;
}

/// A file of a package passes unless the package holds it at fault.
void judge_on(std::size_t column, const Situation& situation, JudgedPackage& package,
              Verdicts& verdicts) {
  std::vector<JudgedPart> judged;
  std::optional<CudaVersion> driver;
  for (const PackagePart& part : package.parts) {
    driver =
        std::max(driver, judged.emplace_back(judge_file(part, column, situation)).outcome.driver);
  }
  const Platform& platform = situation.columns[column].platform;
  auto [outcome, remedy, doubt] = judge_package(judged, platform.gpu, situation.question.policy,
                                                other_files_of(package.package, situation.survey));
  outcome.driver = !platform.driver && outcome.oldest_driver ? outcome.oldest_driver : driver;
  outcome.passed |= situation.relations.is_unused(package.package);
  const std::set<std::size_t> at_fault(outcome.at_fault.begin(), outcome.at_fault.end());
  for (JudgedPart& each : judged) {
    Assessment& assessment = each.outcome.assessment;
    assessment.passed = outcome.passed || at_fault.count(each.file) == 0;
    assessment.undecided = !assessment.passed && outcome.verdict == PackageVerdict::unknown;
    verdicts.files[each.file].outcomes.push_back(std::move(each.outcome));
  }
  package.outcomes.push_back(std::move(outcome));
  package.remedies.push_back(std::move(remedy));
  package.doubts.push_back(doubt);
}

/// The worst comes first. Then comes what the user asked for, and then the package that most others
/// rely on, since NVIDIA's libraries and a framework's add-ons follow the framework's build.
void sort_by_likely_culprit(std::vector<JudgedPackage>& packages, const Situation& situation) {
  const Relations& relations = situation.relations;
  using Rank =
      std::tuple<bool, int, bool, bool, std::ptrdiff_t, std::string_view, std::string_view>;
  std::map<const Distribution*, Rank> ranks;
  for (const JudgedPackage& judged : packages) {
    const Distribution* package = judged.package;
    ranks[package] = {relations.is_unused(package),
                      -static_cast<int>(worst_of(judged.outcomes)),
                      relations.is_nvidia_library(package),
                      !is_users_choice(*package, situation.survey),
                      -static_cast<std::ptrdiff_t>(relations.users_of(package).size()),
                      package->name,
                      package->location};
  }
  std::stable_sort(packages.begin(), packages.end(),
                   [&](const JudgedPackage& a, const JudgedPackage& b) {
                     return ranks[a.package] < ranks[b.package];
                   });
}

}  // namespace

/// A companion is installed for PyTorch's sake, and follows its build. conda's PyTorch has its
/// code in libtorch.
bool is_users_choice(const Distribution& package, const Survey& survey) {
  if (package.was_requested) return !is_one_of(kTorchCompanions, package.normal_name);
  const auto stands_for_torch = [&](const Distribution& other) {
    return other.was_requested && other.environment == package.environment &&
           (is_one_of(kTorchCompanions, other.normal_name) ||
            is_one_of(kTorchNames, other.normal_name));
  };
  return is_one_of(kTorchPackages, package.normal_name) && any(survey.packages, stands_for_torch);
}

Verdicts judge_code(const Situation& situation) {
  Verdicts verdicts{{}, packages_with_code(situation)};
  for (const SurveyedCode& file : situation.survey.code) {
    verdicts.files.push_back({file.binary.path, {}});
  }
  for (std::size_t column = 0; column < situation.columns.size(); ++column) {
    for (JudgedPackage& package : verdicts.packages) judge_on(column, situation, package, verdicts);
    for (const SurveyedCode& file : situation.survey.code) {
      if (file.owner != nullptr) continue;
      PackagePart alone;
      alone.file = &file;
      alone.binary = &file.binary;
      JudgedPart judged = judge_file(alone, column, situation);
      verdicts.files[judged.file].outcomes.push_back(std::move(judged.outcome));
    }
  }
  sort_by_likely_culprit(verdicts.packages, situation);
  for (std::size_t i = 0; i < verdicts.packages.size(); ++i) {
    for (const std::size_t file : verdicts.packages[i].files) {
      verdicts.files[file].package = i;
      verdicts.files[file].path_in_package = situation.survey.code[file].path_in_package;
    }
  }
  return verdicts;
}

std::vector<PackageTopic> topics_of(const PackageOutcome& outcome) {
  if (outcome.verdict == PackageVerdict::fails || outcome.verdict == PackageVerdict::unknown) {
    return {PackageTopic::failure};
  }
  std::vector<PackageTopic> topics;
  if (outcome.cause) topics.push_back(PackageTopic::jit);
  if (outcome.verdict == PackageVerdict::limited) topics.push_back(PackageTopic::limits);
  return topics;
}

bool has_own_cubins(const JudgedPackage& judged, std::size_t column, const Verdicts& verdicts) {
  return any(judged.files, [&](std::size_t file) {
    return verdicts.files[file].outcomes[column].assessment.units.native > 0 &&
           !chooses_for_itself(*judged.part_of(file).binary);
  });
}

std::vector<std::size_t> lost_files(const JudgedPackage& judged, std::size_t column,
                                    const Verdicts& verdicts) {
  const auto loads = [&](std::size_t file) {
    return loads_in_part(verdicts.files[file].outcomes[column]);
  };
  std::vector<std::size_t> lost = judged.outcomes[column].unavailable;
  remove_where(lost, [&](std::size_t file) {
    const PackagePart& part = judged.part_of(file);
    const auto serves_in_its_place = [&](std::size_t other) {
      return judged.part_of(other).alternatives == part.alternatives && loads(other);
    };
    return part.kind == PackagePart::Kind::extra || part.kind == PackagePart::Kind::data ||
           loads(file) || (part.alternatives && any(judged.files, serves_in_its_place));
  });
  return lost;
}

Concern worst_of(const std::vector<PackageOutcome>& outcomes) {
  Concern worst = Concern::no_device_code;
  for (const PackageOutcome& outcome : outcomes) worst = std::max(worst, outcome.concern);
  return worst;
}

Concern worst_of(const std::vector<FileOutcome>& outcomes) {
  Concern worst = Concern::no_device_code;
  for (const FileOutcome& outcome : outcomes) {
    worst = std::max(worst, concern_of(outcome.assessment));
  }
  return worst;
}

const char* to_string(PackageVerdict verdict) {
  return name_of(verdict, "runs", "limited", "fails", "unknown");
}

}  // namespace cuprobe
