// The rules. Each is a function of the facts alone, and knows nothing of what the others find.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/version.hpp>

#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {

/// The verdicts on the code, and all that the rules find, the gravest first.
struct Judgement {
  Verdicts verdicts;
  Diagnostics diagnostics;
};

Judgement judge(const Situation& situation);

/// The gravest first, and among equals the likelier cause.
void sort_by_weight(Diagnostics& diagnostics);

/// Whether there is a GPU that accepts work, and anything to judge on it.
Diagnostics check_premises(const Situation& situation, const Verdicts& verdicts);
/// The verdicts that are not simply `runs` or `native`.
Diagnostics check_code(const Situation& situation, const Verdicts& verdicts);
/// Libraries that are missing, or of the wrong release.
Diagnostics check_libraries(const Situation& situation);
/// Libraries that are installed where their user does not look.
Diagnostics check_reach(const Situation& situation);
/// Add-ons and plug-ins that do not fit their framework.
Diagnostics check_extensions(const Situation& situation);
/// Builds for the CPU, and installations that are damaged.
Diagnostics check_distributions(const Situation& situation);
/// The compilers that make code while a program runs.
Diagnostics check_compilers(const Situation& situation);
Diagnostics check_images(const Situation& situation);

/// For the nvcc at `path`, with which this machine's user would build extensions.
Diagnostics check_nvcc(const Survey& survey, const std::string& path, CudaVersion release);

/// The release of PyTorch that a package requires. Empty where it pins none, pins the installed
/// one, or pins one only under a condition.
std::string pin_on_other_torch(const Distribution* package, const Distribution& torch);

/// The add-ons whose symbols could not be compared with their PyTorch's.
std::vector<const Distribution*> extensions_not_compared(const Survey& survey);

/// The oldest driver on which everything ends as well as on any. Empty where none serves.
std::optional<CudaVersion> oldest_driver_for(std::size_t column, const Situation& situation,
                                             const Verdicts& verdicts);

}  // namespace cuprobe
