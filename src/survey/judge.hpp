#pragma once

#include <cuprobe/check.hpp>

#include "survey/environment/forward_compatibility.hpp"
#include "survey/packages.hpp"

namespace cuprobe {

/// Fills the files and the packages of a report that has its columns. Files keep their order.
void judge_code(const Inventory& inventory, const PackageIndex& index,
                const CompatLibraries& compat, const CheckOptions& options, CheckReport& report);

/// For a process, whose modules come in no order that means anything to a reader.
void sort_files_worst_first(CheckReport& report);

}  // namespace cuprobe
