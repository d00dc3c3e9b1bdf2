// Finds out which tool owns an environment, and so how it can be changed for good.
#pragma once

#include "tool/base/location.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/packages.hpp"

namespace cuprobe {

/// `folder` has its links resolved. `python` is its version, where that is known already.
PythonEnvironment describe_environment(const Location& folder, const Version& python);

}  // namespace cuprobe
