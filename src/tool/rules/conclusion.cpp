// A pass means that device code was read and will load. Anything less is a failure or undecided.
#include "tool/rules/conclusion.hpp"

#include <algorithm>

namespace cuprobe {
namespace {

/// A baseline excuses faults. It excuses neither a missing GPU nor an unmet requirement for code.
bool counts_despite_baseline(const Diagnostic& diagnostic) {
  return diagnostic.as<NoGpu>() != nullptr ||
         (diagnostic.as<NoDeviceCode>() != nullptr && diagnostic.severity == Severity::error);
}

}  // namespace

Effect effect_of(FindingId id, Severity severity) {
  if (severity == Severity::error) return Effect::fails;
  return severity == Severity::warning ? row_of(id).effect_of_warning : Effect::passes;
}

Conclusion conclusion_of(const Diagnostics& diagnostics,
                         const std::optional<Comparison>& comparison, bool has_bad_input) {
  if (has_bad_input) return Conclusion::bad_input;
  Effect gravest = Effect::passes;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (comparison && !counts_despite_baseline(diagnostic)) continue;
    gravest = std::min(gravest, effect_of(diagnostic.id, diagnostic.severity));
  }
  for (const Regression& regression : comparison.value_or(Comparison()).regressions) {
    gravest = std::min(gravest, regression.undecided ? Effect::undecided : Effect::fails);
  }
  if (gravest == Effect::fails) return Conclusion::failed;
  return gravest == Effect::undecided ? Conclusion::undecided : Conclusion::passed;
}

Conclusion conclusion_of(const RunReport& report) {
  bool is_undecided = !report.blind_spots.empty();
  for (const LoadedCode& code : report.modules) {
    if (code.is_served_library) continue;
    if (code.loads.jit > 0 || code.loads.fails > 0) return Conclusion::failed;
    is_undecided |= code.loads.unknown > 0;
  }
  if (is_undecided) return Conclusion::undecided;
  return report.modules.empty() ? Conclusion::failed : Conclusion::passed;
}

const char* to_string(Conclusion conclusion) {
  return name_of(conclusion, "passed", "failed", "bad_input", "undecided");
}

}  // namespace cuprobe
