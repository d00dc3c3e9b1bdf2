// The files whose needs the rules on libraries look at.
#pragma once

#include <vector>

#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// Those that need one of CUDA's libraries, in the order of their paths. Of a package's builds for
/// each CUDA version, only the one that it will pick, or that comes closest to loading, is there.
std::vector<const SurveyedFile*> files_that_get_loaded(const Situation& situation);

/// The PyTorch that the user of some libraries stands on, where that is for another major version
/// of CUDA than they are. Otherwise null.
const Distribution* torch_for_other_cuda(const std::vector<UnmetNeed>& needs, const Survey& survey);

}  // namespace cuprobe
