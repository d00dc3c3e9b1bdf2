// NVIDIA's wheels lie in folders that the dynamic linker does not search. This finds the packages
// that do not get to them.
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>

#include "core/base/ranges.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/rules/cuda_variants.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/libraries.hpp"
#include "tool/rules/loading.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

/// The CUDA of the copy that is installed, which may say more than the name that is asked for.
int cuda_major_of_copy(const UnmetNeed& unmet, const Survey& survey) {
  const Distribution* wheel = unmet.need->copies[0]->owner;
  const auto stated =
      wheel != nullptr ? cuda_major_in_package_name(wheel->normal_name) : std::nullopt;
  if (stated) return *stated;
  const Distribution* torch = survey.in(unmet.user->environment, kTorchNames);
  const bool is_torchs = torch != nullptr && torch->cuda && !cuda_major_of(unmet.need->name);
  return is_torchs ? torch->cuda->major : cuda_major_for(*unmet.user, *unmet.need, survey);
}

/// Python adds folders to the search on Windows, and an archive may be unpacked anywhere.
bool has_a_known_search_path(const SurveyedFile& file) {
  return file.owner != nullptr && file.owner->kind == PackageKind::python &&
         file.environment != nullptr && !file.is_windows &&
         (file.in_image || !file.location.is_packed());
}

Diagnostic out_of_reach(const std::vector<UnmetNeed>& needs, const Survey& survey) {
  const SurveyedFile& user = *needs[0].user;
  LibraryOutOfReach problem{needs, {}, survey.beside(*user.owner, kTorchNames)};
  for (const UnmetNeed& unmet : needs) {
    insert_sorted(problem.folders, unmet.need->copies[0]->real_folder);
    const Distribution* torch = problem.may_load_first;
    if (torch == nullptr || !torch->cuda ||
        !torch_loads(torch, *unmet.need->library(), cuda_major_of_copy(unmet, survey))) {
      problem.may_load_first = nullptr;
    }
  }
  // Another machine may have a copy of its own, or a variable that leads to this one.
  Severity severity = survey.is_local || user.in_image ? Severity::error : Severity::warning;
  if (problem.may_load_first != nullptr) severity = Severity::note;
  return {FindingId::library_out_of_reach, severity, std::move(problem), user.owner};
}

}  // namespace

Diagnostics check_reach(const Situation& situation) {
  const Survey& survey = situation.survey;
  std::map<const Distribution*, std::vector<UnmetNeed>> by_package;
  for (const SurveyedFile* file : files_that_get_loaded(situation)) {
    if (!has_a_known_search_path(*file)) continue;
    for (const Need& need : file->needs) {
      if (need.is_in_reach || need.copies.empty() || need.copies[0]->owner == file->owner) continue;
      const UnmetNeed unmet{file, &need};
      if (is_optional_need(*file, need) ||
          finds_in_wheels(*file->owner, *need.library(), cuda_major_of_copy(unmet, survey),
                          survey)) {
        continue;
      }
      by_package[file->owner].push_back(unmet);
    }
  }
  Diagnostics found;
  for (const Distribution& package : survey.packages) {
    const auto needs = by_package.find(&package);
    if (needs != by_package.end()) found.push_back(out_of_reach(needs->second, survey));
  }
  return found;
}

}  // namespace cuprobe
