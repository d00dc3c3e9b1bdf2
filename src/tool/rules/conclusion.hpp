// The one rule for how a check, a doctor's visit and a watched run end.
#pragma once

#include <optional>

#include <cuprobe/baseline.hpp>
#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/run.hpp>

#include "core/doctor/findings.hpp"
#include "tool/rules/diagnostic.hpp"

namespace cuprobe {

Effect effect_of(FindingId id, Severity severity);

/// With a `comparison`, only what has got worse since the baseline counts among the faults.
Conclusion conclusion_of(const Diagnostics& diagnostics,
                         const std::optional<Comparison>& comparison, bool has_bad_input);

/// What `--require native` makes of a command that succeeded.
Conclusion conclusion_of(const RunReport& report);

}  // namespace cuprobe
