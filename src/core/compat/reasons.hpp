// The sentences of Assessment::reason.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/verdict.hpp>

#include "core/compat/units.hpp"

namespace cuprobe {

/// Why one unit ends as it does.
std::string explain(const Unit& unit, const Binary& binary, const Platform& platform);

/// The reason for a file that has no unit.
std::string explain_no_units(const Binary& binary, const Platform& platform);

/// The reason for a `partial` verdict. `cause` explains the worst unit of the general code.
std::string partial_reason(const Assessment& result, const std::vector<Unit>& units,
                           const std::string& cause, const Binary& binary);

/// What to append to a reason where the GPU and the driver were named and may not go together.
std::string platform_notes(const Platform& platform);

/// "up to 12 MiB of PTX to compile", and whether the driver will remember the result.
std::string jit_cost(std::uint64_t ptx_bytes, const std::optional<std::string>& cache_disabled_by);

}  // namespace cuprobe
