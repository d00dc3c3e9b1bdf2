// The tables and the long lists of `check` and `doctor`.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/baseline.hpp>

#include "tool/facts/packages.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {

/// The packages that a user would call GPU packages, the likeliest culprit first. NVIDIA's
/// libraries are among them only where they are all that there is.
std::vector<const Distribution*> gpu_packages_of(const Situation& situation,
                                                 const Judgement& judgement);

/// A row for each of those that is installed in an environment.
Table package_table(const Situation& situation, const Judgement& judgement);

/// A row for each set of GPUs and drivers that fare alike. Empty where all do.
Table gpu_table(const Situation& situation, const Judgement& judgement);

/// Every package and lone file on every column. A verbose page gets the packages' files too.
void add_verdict_table(const Situation& situation, const Judgement& judgement, Page& page);

Table size_table(const Comparison& comparison);

/// The reason for each file that is not simply native, with the kernels that will not load.
std::vector<std::string> reasons_of_files(const Situation& situation, const Verdicts& verdicts);

/// What the driver said, where it was asked.
std::vector<std::string> answers_of_the_driver(const Situation& situation,
                                               const Verdicts& verdicts);

}  // namespace cuprobe
