// Reads every input, several at a time.
#pragma once

#include <optional>

#include <cuprobe/inputs.hpp>

#include "tool/facts/inputs.hpp"
#include "tool/inventory/inventory.hpp"

namespace cuprobe {

/// The order of the result does not depend on timing. With a `destination`, the inputs are read for
/// a check: a program comes with the libraries that it loads there, and an environment with all
/// that its Python imports.
Inventory read_inputs(const Inputs& inputs, std::optional<Destination> destination = {});

}  // namespace cuprobe
