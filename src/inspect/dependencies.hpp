#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/search_path.hpp"

namespace cuprobe {

/// The files named `name` that `program`'s own search reaches, in the loader's order.
std::vector<Candidate> candidates_for(const std::string& program, const std::string& name,
                                      const SystemSearch& system);

}  // namespace cuprobe
