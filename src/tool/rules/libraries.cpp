// What stands between a file and the CUDA libraries that it needs: one diagnostic for each thing to
// mend.
#include "tool/rules/libraries.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/rules/cuda_variants.hpp"
#include "tool/rules/loading.hpp"
#include "tool/rules/rules.hpp"

namespace cuprobe {
namespace {

using MismatchKind = LibraryMismatch::Kind;

bool defines(const SurveyedFile& file, const std::string& symbol) {
  return file.symbols && file.symbols->defines(symbol);
}

/// Whether a file of `user` needs a library of `used`.
bool links(const Distribution* user, const Distribution* used, const Survey& survey) {
  std::set<std::string_view> offered;
  for (const SurveyedFile& file : survey.files) {
    if (file.owner == used) offered.insert(file.library_name());
  }
  const auto is_offered = [&](const std::string& name) { return offered.count(name) > 0; };
  return any(survey.files, [&](const SurveyedFile& file) {
    return file.owner == user && any(file.linkage.needed, is_offered);
  });
}

/// The dynamic linker takes a symbol from any library of the process, but not from a package that
/// merely lies beside the user's.
bool may_supply(const SurveyedFile& file, const SurveyedFile& user, const Survey& survey) {
  if (!file.is_input || file.is_windows || file.location.top() != user.location.top()) return false;
  return file.owner == nullptr || file.owner == user.owner ||
         links(user.owner, file.owner, survey) || links(file.owner, user.owner, survey);
}

std::vector<std::string> symbols_lacking(const SurveyedFile& user, const Need& need,
                                         const Survey& survey) {
  std::vector<std::string> lacking;
  if (!user.symbols || any(need.copies, [](const SurveyedFile* copy) { return !copy->symbols; })) {
    return lacking;
  }
  for (const Symbols::Import& import : user.symbols->imports) {
    const auto has_it = [&](const SurveyedFile* copy) { return defines(*copy, import.symbol); };
    const auto has_it_too = [&](const SurveyedFile& file) {
      return defines(file, import.symbol) && stem_of(file.library_name()) != stem_of(need.name) &&
             may_supply(file, user, survey);
    };
    if (import.library == need.name && !any(need.copies, has_it) &&
        !any(survey.files, has_it_too)) {
      lacking.push_back(import.symbol);
    }
  }
  std::sort(lacking.begin(), lacking.end());
  return lacking;
}

bool is_other_release(const SurveyedFile& a, const SurveyedFile& b) {
  if (a.release.is_known() && b.release.is_known()) return !a.release.agrees_with(b.release);
  return a.size_bytes != b.size_bytes ||
         (a.symbols && b.symbols && a.symbols->defined != b.symbols->defined);
}

/// For a need that has a copy.
std::optional<LibraryMismatch> mismatch_of(const SurveyedFile& user, const Need& need,
                                           const Survey& survey) {
  LibraryMismatch mismatch{
      MismatchKind::lacks_symbols, {{&user, &need}}, symbols_lacking(user, need, survey)};
  if (!mismatch.symbols.empty()) return mismatch;
  if (!is_sensitive_to_release(*need.library())) return std::nullopt;
  mismatch.kind = MismatchKind::hides_other;
  if (need.hidden != nullptr && is_other_release(*need.copies[0], *need.hidden)) return mismatch;
  mismatch.kind = MismatchKind::mixed_release;
  const NvidiaLibrary* own = find_cuda_library(user.library_name());
  const auto may_match = [&](const SurveyedFile* copy) {
    return user.release.agrees_with(copy->release);
  };
  if (own == nullptr || own->product != need.library()->product || any(need.copies, may_match)) {
    return std::nullopt;
  }
  return mismatch;
}

Severity severity_of(const LibraryMismatch& mismatch) {
  if (mismatch.kind == MismatchKind::lacks_symbols) return Severity::error;
  const Need& need = *mismatch.needs[0].need;
  const bool serves_in_its_place =
      mismatch.kind == MismatchKind::hides_other && is_backward_compatible(*need.library()) &&
      need.hidden->release.is_known() && need.copies[0]->release > need.hidden->release;
  return serves_in_its_place ? Severity::note : Severity::warning;
}

/// A wrong copy is told once for its folder and its product, with the worst that is wrong with it.
Diagnostics check_copies(const std::vector<const SurveyedFile*>& users, const Survey& survey) {
  std::map<std::pair<Location, std::string_view>, Diagnostic> worst;
  for (const SurveyedFile* user : users) {
    for (const Need& need : user->needs) {
      const auto mismatch = need.copies.empty() ? std::nullopt : mismatch_of(*user, need, survey);
      if (!mismatch) continue;
      Diagnostic own{FindingId::library_mismatch, severity_of(*mismatch), *mismatch, user->owner};
      if (is_optional_need(*user, need)) own.make_optional();
      const auto [entry, is_new] =
          worst.try_emplace({need.copies[0]->location.folder(), need.library()->product}, own);
      auto& known = *entry->second.problem.as<LibraryMismatch>();
      const auto own_rank = std::pair(own.is_optional, mismatch->kind);
      const auto known_rank = std::pair(entry->second.is_optional, known.kind);
      if (own_rank < known_rank) {
        entry->second = std::move(own);
      } else if (!is_new && own_rank == known_rank) {
        known.needs.push_back({user, &need});
        for (const std::string& symbol : mismatch->symbols) insert_sorted(known.symbols, symbol);
      }
    }
  }
  Diagnostics found;
  for (auto& [place, diagnostic] : worst) found.push_back(std::move(diagnostic));
  return found;
}

/// A package by itself, or a lone program, is installed beside what it needs.
std::vector<const Need*> needs_without_a_copy(const SurveyedFile& user, const Survey& survey) {
  if (user.environment == nullptr && !user.in_image) return {};
  std::vector<const Need*> missing;
  std::vector<std::string> names;
  for (const Need& need : user.needs) {
    const auto excludes_it = [&](const std::string& glob) { return glob_matches(glob, need.name); };
    if (!need.copies.empty() || any(survey.excludes, excludes_it)) continue;
    missing.push_back(&need);
    names.push_back(need.name);
  }
  if (are_left_out_on_purpose(names)) {
    remove_where(missing, [](const Need* need) { return need->is_opened_later; });
  }
  return missing;
}

/// Whether we have seen every place that the library could come from.
bool is_certainly_missing(const SurveyedFile& user, const Situation& situation) {
  // On a Jetson the container runtime may mount the host's CUDA.
  const auto is_jetsons = [](const Column& column) { return is_jetson(column.platform.gpu); };
  if (user.in_image) return !any(situation.columns, is_jetsons);
  // A Windows environment that is read from Linux may have it on its PATH.
  return situation.survey.is_local && user.is_windows == kIsWindows && !user.location.is_packed() &&
         !user.environment->sees_unread_packages;
}

Diagnostic missing_libraries(std::vector<UnmetNeed> needs, bool is_optional,
                             const Situation& situation) {
  const SurveyedFile& user = *needs[0].user;
  LibraryMissing problem{{}, cuda_major_for(user, *needs[0].need, situation.survey)};
  problem.framework = torch_for_other_cuda(needs, situation.survey);
  problem.needs = std::move(needs);
  Diagnostic diagnostic{FindingId::library_missing,
                        is_certainly_missing(user, situation) ? Severity::error : Severity::warning,
                        std::move(problem), user.owner};
  if (is_optional) diagnostic.make_optional();
  return diagnostic;
}

/// What is missing is told once for each package.
Diagnostics check_absences(const std::vector<const SurveyedFile*>& users,
                           const Situation& situation) {
  struct Absences {
    std::vector<UnmetNeed> needed, optional;
  };
  std::map<std::string, Absences> by_user;
  for (const SurveyedFile* user : users) {
    for (const Need* need : needs_without_a_copy(*user, situation.survey)) {
      const Distribution* owner = user->owner;
      Absences& absences =
          by_user[owner != nullptr ? owner->location + owner->title() : user->location.text()];
      (is_optional_need(*user, *need) ? absences.optional : absences.needed)
          .push_back({user, need});
    }
  }
  Diagnostics found;
  for (auto& [user, absences] : by_user) {
    const bool is_optional = absences.needed.empty();
    found.push_back(missing_libraries(std::move(is_optional ? absences.optional : absences.needed),
                                      is_optional, situation));
  }
  return found;
}

}  // namespace

const Distribution* torch_for_other_cuda(const std::vector<UnmetNeed>& needs,
                                         const Survey& survey) {
  const Distribution* owner = needs[0].user->owner;
  const Distribution* torch = owner != nullptr ? torch_under(*owner, survey) : nullptr;
  const auto is_for_other_cuda = [&](const UnmetNeed& unmet) {
    return cuda_major_of(unmet.need->name).value_or(torch->cuda->major) != torch->cuda->major;
  };
  return torch != nullptr && any(needs, is_for_other_cuda) ? torch : nullptr;
}

std::vector<const SurveyedFile*> files_that_get_loaded(const Situation& situation) {
  const auto distance_from_loading = [&](const SurveyedFile& file) {
    const auto loads = [&](const Column& column) {
      return assess(*file.code, column.platform).general != Verdict::fails;
    };
    const auto unmet = std::count_if(file.needs.begin(), file.needs.end(),
                                     [](const Need& need) { return need.copies.empty(); });
    return std::pair(file.code != nullptr && !any(situation.columns, loads), unmet);
  };
  std::map<std::string, const SurveyedFile*> closest;
  for (const SurveyedFile& file : situation.survey.files) {
    if (file.needs.empty() || is_passed_over(file, situation.survey)) continue;
    std::string key = file.location.text();
    if (find_cuda_library(file.library_name()) == nullptr) {
      key = file.owner != nullptr
                ? cat(file.owner->location, without_cuda_version(file.path_in_package).text)
                : cat(file.location.folder(), without_cuda_version(file.location.name()).text);
    }
    const auto [known, is_new] = closest.try_emplace(key, &file);
    if (is_new) continue;
    // Of two that come equally close, the later name is for the newer CUDA.
    const SurveyedFile& other = *known->second;
    const auto own_distance = distance_from_loading(file),
               other_distance = distance_from_loading(other);
    if (own_distance != other_distance ? own_distance < other_distance
                                       : other.location < file.location) {
      known->second = &file;
    }
  }
  return mapped(closest, [](const auto& each) { return each.second; });
}

Diagnostics check_libraries(const Situation& situation) {
  const Survey& survey = situation.survey;
  const std::vector<const SurveyedFile*> users = files_that_get_loaded(situation);
  Diagnostics found = check_absences(users, situation);
  add_all(check_copies(users, survey), found);
  const auto add = [&](const std::vector<Dependency>& missing, Severity severity) {
    if (!missing.empty()) {
      found.push_back(
          {FindingId::program_library_missing, severity, ProgramLibraryMissing{missing}});
    }
  };
  add(survey.missing_for_programs, Severity::error);
  add(survey.possibly_missing, Severity::warning);
  return found;
}

}  // namespace cuprobe
