#pragma once

#include <cuprobe/package.hpp>

#include "tool/run/recording.hpp"

namespace cuprobe {

/// Why a run failed or loaded no device code, as far as it showed: the libraries that it could not
/// open, a driver that did not start, and a framework without CUDA. Worst first.
std::vector<DetailedFinding> causes_in(const Recording& recording);

}  // namespace cuprobe
