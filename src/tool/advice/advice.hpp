// From a diagnostic to the actions that mend it and harm nothing else.
#pragma once

#include "tool/advice/actions.hpp"
#include "tool/facts/packages.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

Advice advise(const Diagnostic& diagnostic, const Situation& situation);

// The parts of advise().

Advice advise_on(const LibraryMissing& problem, const Situation& situation);
Advice advise_on(const LibraryMismatch& problem, const Situation& situation);
Advice advise_on(const FileClaimedTwice& problem, const Situation& situation);
Advice advise_on(const CompilerMismatch& problem, const Situation& situation);

/// For one of NVIDIA's packages that has dropped the GPU: the last release that has not.
Advice advise_older_release(const Distribution& package, const Situation& situation);

/// The build to put in place of `torch`, which has code for every GPU and suits their drivers.
Advice advise_torch_build(const Distribution& torch, const Situation& situation);

/// Replaces an add-on by one that goes with the installed `torch`.
Advice advise_on_add_on(const Distribution& add_on, const Distribution& torch, bool is_older,
                        const Situation& situation);

}  // namespace cuprobe
