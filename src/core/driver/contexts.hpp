// CUDA contexts, which are only ever created in a child process.
#pragma once

#include <cuprobe/probe.hpp>

#include "core/nvidia/api.hpp"

namespace cuprobe {

/// Makes a device's primary context the current one, and leaves it so.
ContextTrial enter_context(const Api& api, int index);

/// Creates that context, reads the free memory and releases it again.
ContextTrial try_context(const Api& api, int index);

}  // namespace cuprobe
