#pragma once

#include "haul.hpp"
#include "request.hpp"

namespace cuprobe::cli {

/// Reads every input, several at a time. The order of the result does not depend on timing.
Haul read_inputs(const InputRequest& request);

/// What a reader should know beside the results, a sentence each.
std::vector<std::string> notes_on(const Haul& haul);

/// The files with no device code, listed or not.
std::size_t count_without_code(const Haul& haul);

}  // namespace cuprobe::cli
