// Which diagnostics follow from which, so that each cause is told once.
#pragma once

#include <vector>

#include "tool/rules/diagnostic.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

struct RootCause {
  const Diagnostic* lead;
  std::vector<const Diagnostic*> followers{};  ///< Mending the lead mends these too.
};

/// `diagnostics` must have the gravest first, and the causes keep that order.
std::vector<RootCause> root_causes(const Diagnostics& diagnostics, const Situation& situation);

}  // namespace cuprobe
