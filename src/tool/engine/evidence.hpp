// What a check gathers only on request, because it takes time.
#pragma once

#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/result.hpp>

#include "tool/facts/survey.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// Names every kernel that will not load. That takes every image's symbols, so the files concerned
/// are read again unless they were decoded.
void find_missing_kernels(const Survey& survey, const Inputs& inputs, Question& question);

/// Has this machine's driver load each file, and returns what kept it from being asked.
std::vector<Error> ask_the_driver(const Survey& survey, const CheckOptions& options,
                                  Question& question);

}  // namespace cuprobe
