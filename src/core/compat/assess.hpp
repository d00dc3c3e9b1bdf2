// From a file's units to its verdict.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/compat/remedy.hpp"
#include "core/compat/units.hpp"

namespace cuprobe {

/// What the survey library knows beyond the Platform, and wants said.
struct Wording {
  Audience audience = Audience::builder;
  bool can_use_compat = false;
  bool gives_jit_cost = false;
  std::optional<std::string> cache_disabled_by{};
};

/// The second half of assess(), for units whose choices may have been corrected. It sets
/// Unit::general, and DetailedAssessment::units are in the order of `units`.
DetailedAssessment conclude(std::vector<Unit>& units, const Binary& binary,
                            const Platform& platform, const Policy& policy,
                            const Wording& wording = {});

/// For sorting and colouring results.
Concern concern_of(const Assessment& assessment);

/// What every runs_natively() means: there is code, and all that is meant for this GPU is native.
bool is_native(const Assessment& assessment);

void count_outcome(Verdict outcome, UnitCounts& counts);

/// The size of the PTX that the driver compiles for a unit.
std::uint64_t jit_ptx_bytes(const Unit& unit);

}  // namespace cuprobe
