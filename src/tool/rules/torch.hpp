// PyTorch's builds, and the packages that stand on one.
#pragma once

#include "tool/rules/findings.hpp"

namespace cuprobe {

/// One of PyTorch's own builds.
struct TorchBuild {
  std::string title;  ///< "torch 2.9.1+cu126"
  std::optional<std::string> command;
};

/// The build to put in place of `torch`, with code for all the columns and suited to their drivers.
/// It is of `version` where that is given, and else of the installed one where that has such a
/// build.
std::optional<TorchBuild> torch_build_for(const Distribution& torch, const Survey& survey,
                                          const Columns& columns, const std::string& version = "");

/// Whether a file is for one CUDA version, and its package has another for that of its PyTorch.
bool is_passed_over(const Location& file, const Distribution* owner, const Survey& survey);

/// `built_for_other_framework` and `no_build_for_this_cuda`.
void check_extensions(const Survey& survey, const Columns& columns, Faults& faults);

/// Says which extensions could not be compared with their PyTorch.
std::optional<std::string> note_on_extensions(const Survey& survey);

}  // namespace cuprobe
