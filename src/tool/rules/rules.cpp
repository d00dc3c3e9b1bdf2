// Applies every rule, and puts what they find in order.
#include "tool/rules/rules.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include "core/base/ranges.hpp"
#include "core/doctor/findings.hpp"
#include "tool/rules/conclusion.hpp"

namespace cuprobe {

Judgement judge(const Situation& situation) {
  Judgement judgement{judge_code(situation), {}};
  Diagnostics& all = judgement.diagnostics;

  for (const auto rule : {check_premises, check_code}) {
    add_all(rule(situation, judgement.verdicts), all);
  }
  for (const auto rule : {check_libraries, check_reach, check_extensions, check_distributions,
                          check_compilers, check_images}) {
    add_all(rule(situation), all);
  }
  for (Diagnostic& diagnostic : all) {
    if (situation.relations.is_unused(diagnostic.package)) diagnostic.make_optional();
  }
  sort_by_weight(all);
  return judgement;
}

void sort_by_weight(Diagnostics& diagnostics) {
  // Verdicts and the faults of the machine keep their own order, which has the likeliest first.
  // Among the rest, a package that the user asked for goes before one that came with it.
  const auto weight = [](const Diagnostic& each) {
    const bool is_by_name = each.package != nullptr && each.as<PackageTrouble>() == nullptr;
    return std::tuple(
        effect_of(each.id, each.severity), each.severity,
        each.as<MachineFault>() != nullptr ? FindingId{} : each.id,
        is_by_name && !each.package->was_requested,
        is_by_name ? std::string_view(each.package->normal_name) : std::string_view());
  };
  std::vector<Diagnostic*> order;
  for (Diagnostic& each : diagnostics) order.push_back(&each);
  std::stable_sort(order.begin(), order.end(), [&](const Diagnostic* a, const Diagnostic* b) {
    return weight(*a) < weight(*b);
  });
  Diagnostics sorted;
  for (Diagnostic* each : order) sorted.push_back(std::move(*each));
  diagnostics = std::move(sorted);
}

}  // namespace cuprobe
