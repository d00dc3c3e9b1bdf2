// check() once everything has been read, and what it says of packages and inputs.
#pragma once

#include "tool/inventory/fleet.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {

/// `remarks` are those on the inputs.
CheckReport check_survey(const Survey& survey, Remarks remarks, const Inputs& inputs,
                         const Fleet& fleet, const CheckOptions& options);

/// The package's public record, with the reason and the fix of each outcome, and its explanations.
CheckedPackage explain(const JudgedPackage& judged, const std::vector<CheckedFile>& files,
                       const Question& question);

/// The run-time compilers that a file needs, and whose version no rule has seen.
std::vector<std::string> compilers_of_unknown_version(const Inventory& inventory);

/// What scan() and check() both say beside their files.
Remarks remarks_on(const Inventory& inventory);

/// What a PackageOutcome or an Explanation keeps behind its Reserved member.
struct ExplanationDetails {
  std::optional<std::string> command;
  std::optional<Severity> severity;
};

inline ExplanationDetails details_in(const Reserved& reserved) {
  return reserved ? *static_cast<const ExplanationDetails*>(reserved.get()) : ExplanationDetails();
}

}  // namespace cuprobe
