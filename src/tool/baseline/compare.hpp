#pragma once

#include <cuprobe/check.hpp>

#include "tool/baseline/saved_check.hpp"

namespace cuprobe {

/// What has got worse since `baseline`. Fails where that was made for other GPUs or drivers.
Comparison compare(const SavedCheck& baseline, const CheckReport& report);

}  // namespace cuprobe
