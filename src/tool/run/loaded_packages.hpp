// Where no event explains a run, the rules of `check` may, on what the run has loaded.
#pragma once

#include <cuprobe/inputs.hpp>
#include <cuprobe/run.hpp>

#include "tool/rules/diagnostic.hpp"
#include "tool/rules/situation.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {

/// What `check` has to read to know what a run has loaded: its environments, and CUDA's libraries
/// outside of them. Empty where it loaded nothing for a GPU.
Inputs inputs_behind(const Recording& recording);

/// Keeps those of `check`'s diagnostics that can be why the run went wrong.
void keep_what_bears_on_run(Diagnostics& diagnostics, const Situation& situation,
                            const Recording& recording, const RunReport& report);

}  // namespace cuprobe
