// Which units must load for a file to be of use.
#pragma once

#include <vector>

#include "compat/units.hpp"

namespace cuprobe {

/// Whether it is a library that is known to pick its own kernels for the GPU at hand.
bool chooses_for_itself(const Binary& binary);

/// Sets Unit::general. Code is general unless there is evidence that it was specialised on purpose.
void mark_general(std::vector<Unit>& units, bool chooses_for_itself);

}  // namespace cuprobe
