#pragma once

#include <optional>

#include "compat/units.hpp"

namespace cuprobe {

/// The smallest change that makes a unit run natively; empty where it does, or we know of none.
std::optional<Fix> advise(const Unit& unit, const Binary& binary, const Platform& platform);

}  // namespace cuprobe
