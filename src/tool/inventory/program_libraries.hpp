// The libraries that are judged with a program, although nobody named them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <cuprobe/inspect.hpp>

#include "tool/facts/inputs.hpp"
#include "tool/inventory/inventory.hpp"

namespace cuprobe {

/// What the programs on disk load, each library once. Another machine has its own system libraries
/// and its own CUDA, so those of this machine are left out for it. A library that is nowhere is
/// listed only for the programs at `named_paths`, since a folder may hold tools that nobody runs.
std::vector<Dependency> libraries_of_programs(const Inventory& inventory,
                                              const std::set<std::string>& named_paths,
                                              Destination destination);

}  // namespace cuprobe
