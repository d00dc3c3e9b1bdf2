// The ids of the findings, as the table in findings.inc lists them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace cuprobe {

enum class FindingId {
#define CUPROBE_FINDING(id, effect_of_warning) id,
#include "core/doctor/findings.inc"
#undef CUPROBE_FINDING
};

/// What a finding does to a check, the gravest first.
enum class Effect { fails, undecided, passes };

struct FindingRow {
  FindingId id;
  const char* name;
  Effect effect_of_warning;
};

inline constexpr FindingRow kFindings[] = {
#define CUPROBE_FINDING(id, effect_of_warning) {FindingId::id, #id, Effect::effect_of_warning},
#include "core/doctor/findings.inc"
#undef CUPROBE_FINDING
};

constexpr const FindingRow& row_of(FindingId id) { return kFindings[static_cast<std::size_t>(id)]; }
constexpr const char* to_string(FindingId id) { return row_of(id).name; }

/// Empty for an id that a later release has saved.
inline std::optional<FindingId> finding_id_named(std::string_view name) {
  for (const FindingRow& row : kFindings) {
    if (name == row.name) return row.id;
  }
  return std::nullopt;
}

}  // namespace cuprobe
