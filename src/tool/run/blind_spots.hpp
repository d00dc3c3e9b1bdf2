// The parts of a run in which code may have been loaded without our knowing.
#pragma once

#include <vector>

#include <cuprobe/run.hpp>

#include "tool/run/recording.hpp"

namespace cuprobe {

/// Those that the events show, without their reasons.
std::vector<BlindSpot> blind_spots_of(const Recording& recording);

}  // namespace cuprobe
