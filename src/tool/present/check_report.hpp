// The public record of a check.
#pragma once

#include <cuprobe/check.hpp>
#include <cuprobe/inputs.hpp>

#include "tool/present/pages.hpp"

namespace cuprobe {

/// All but its conclusion, its causes, its comparison and its files. The files are those of the
/// verdicts, and may be so many that the caller moves them in. The notes are added to `remarks`.
CheckReport report_of(const Outcome& outcome, Remarks remarks);

/// For a process, whose modules come in no order that means anything to a reader.
void sort_files_worst_first(CheckReport& report);

}  // namespace cuprobe
