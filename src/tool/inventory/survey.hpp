// From an inventory to the facts that the rules rest on.
#pragma once

#include <cuprobe/inputs.hpp>

#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/inventory/inventory.hpp"

namespace cuprobe {

/// Finds what lies around the inventory's files: their packages, and the libraries that they get.
Survey survey_of(Inventory inventory, const Inputs& inputs, Destination destination);

}  // namespace cuprobe
