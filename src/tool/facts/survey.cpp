// Looks things up in a Survey.
#include "tool/facts/survey.hpp"

#include <cuprobe/package.hpp>

#include "core/base/ranges.hpp"
#include "tool/base/glob.hpp"

namespace cuprobe {

const SurveyedFile* Survey::file_of(const Distribution& package) const {
  return find_first(files,
                    [&](const SurveyedFile& file) { return includes(file.claimants, &package); });
}

bool Survey::has_code(const Distribution& package) const {
  return find_with(code, &SurveyedCode::owner, &package) != nullptr;
}

const Distribution* Survey::in(const PythonEnvironment* environment, std::string_view names) const {
  if (environment == nullptr) return nullptr;
  const Distribution* found = nullptr;
  for (const Distribution& other : packages) {
    if (other.environment != environment || !is_one_of(names, other.normal_name)) continue;
    // A conda package carries a Python distribution, whose requirements and version say more.
    if (other.kind == PackageKind::python) return &other;
    if (found == nullptr) found = &other;
  }
  return found;
}

const Distribution* Survey::beside(const Distribution& package, std::string_view names) const {
  if (package.environment != nullptr) return in(package.environment, names);
  return is_one_of(names, package.normal_name) ? &package : nullptr;
}

}  // namespace cuprobe
