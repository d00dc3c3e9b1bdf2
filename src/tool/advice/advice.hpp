// From a diagnostic to the actions that mend it and harm nothing else.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <cuprobe/version.hpp>

#include "tool/advice/actions.hpp"
#include "tool/base/requirement.hpp"
#include "tool/facts/packages.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

Advice advise(const Diagnostic& diagnostic, const Situation& situation);

// The parts of advise().

Advice advise_on(const LibraryMissing& problem, const Situation& situation);
Advice advise_on(const LibraryMismatch& problem, const Situation& situation);
Advice advise_on(const FileClaimedTwice& problem, const Situation& situation);
Advice advise_on(const CompilerMismatch& problem, const Situation& situation);

/// For one of NVIDIA's wheels that has dropped the GPU: the last release that has not.
Advice advise_older_release(const Distribution& wheel, const Situation& situation);

/// The build to put in place of `torch`, which has code for every GPU and suits their drivers.
Advice advise_torch_build(const Distribution& torch, const Situation& situation);

/// Replaces an add-on by one that goes with the installed `torch`.
Advice advise_on_add_on(const Distribution& add_on, const Distribution& torch, bool is_older,
                        const Situation& situation);

/// A requirement on a package with all that the environment's other packages ask of it, and with a
/// bound of ours. Empty where those rule `sample`, a version within the bound, out.
std::optional<Requirement> within_constraints(std::string name, const std::string& bound,
                                              std::string_view sample,
                                              const PythonEnvironment* environment,
                                              const Situation& situation);

/// Empty where no GPU is known.
std::optional<Capability> oldest_gpu_of(const Columns& columns);

/// Whether every GPU and driver can run code of this major version of CUDA.
bool all_can_use_cuda(int major, const Columns& columns);

/// The driver for conda's solver to assume. Empty on this machine, where it asks the real one.
std::optional<CudaVersion> driver_for_solver(const Situation& situation);

}  // namespace cuprobe
