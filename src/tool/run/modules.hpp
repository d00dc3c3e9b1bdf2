// The loads of a run, summed up by the file that their code came from.
#pragma once

#include <vector>

#include <cuprobe/run.hpp>
#include <cuprobe/verdict.hpp>

#include "tool/run/loads.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {

/// In the order of RunReport::modules.
std::vector<LoadedCode> modules_of(const std::vector<Load>& loads, CodeFinder& finder);

void add_counts(const UnitCounts& more, UnitCounts& total, std::size_t times = 1);

}  // namespace cuprobe
