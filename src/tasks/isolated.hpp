#pragma once

#include <vector>

#include <cuprobe/probe.hpp>

namespace cuprobe {

/// probe_isolated(), with `unset` removed from the child's environment.
Machine probe_isolated_without(const std::vector<const char*>& unset, const ProbeOptions& options);

}  // namespace cuprobe
