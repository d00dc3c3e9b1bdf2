// The two short tables under the causes: how each package fares, and how each GPU does.
#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/units.hpp"
#include "core/doctor/findings.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/names.hpp"
#include "tool/present/page.hpp"
#include "tool/present/tables.hpp"
#include "tool/rules/conclusion.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/relations.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

bool is_jit_warning(const Diagnostic& diagnostic) {
  return diagnostic.severity == Severity::warning &&
         (diagnostic.id == FindingId::package_needs_jit ||
          diagnostic.id == FindingId::program_needs_jit);
}

/// The word in a package's row, for the gravest diagnostic that it has.
Cell word_for(const Diagnostic* gravest) {
  if (gravest == nullptr) return {"ok", Colour::good};
  const Effect effect = effect_of(gravest->id, gravest->severity);
  if (gravest->id == FindingId::cpu_only_build) {
    return {"CPU only", effect == Effect::fails ? Colour::bad : Colour::plain};
  }
  if (effect == Effect::fails) return {"fails", Colour::bad};
  if (effect == Effect::undecided) return {"unknown", Colour::warning};
  if (gravest->severity == Severity::note) return {"ok", Colour::good};
  return {is_jit_warning(*gravest) ? "JIT" : "warning", Colour::warning};
}

/// The worst that happens on a column, and to what.
Cell result_on(std::size_t column, const Situation& situation, const Judgement& judgement) {
  const Diagnostic* gravest = find_first(judgement.diagnostics, [&](const Diagnostic& each) {
    const bool counts =
        each.severity == Severity::error ||
        effect_of(each.id, each.severity) == Effect::undecided ||
        (each.severity == Severity::warning &&
         (each.as<PackageTrouble>() != nullptr || each.as<FileTrouble>() != nullptr));
    return counts && includes(each.columns, column);
  });
  if (gravest == nullptr) {
    const bool fails_anyway = any(judgement.diagnostics, [](const Diagnostic& each) {
      return each.severity == Severity::error && each.columns.empty();
    });
    return {fails_anyway ? "has code" : "runs", Colour::good};
  }
  Cell cell = word_for(gravest);
  if (is_jit_warning(*gravest)) cell.text = "needs a JIT";
  if (gravest->package != nullptr && judgement.verdicts.packages.size() > 1) {
    cell.text += ": " + situation.relations.answerable_for(gravest->package)->name;
  }
  return cell;
}

/// Values by a key, in the order in which the keys first came.
class Groups {
 public:
  struct Group {
    std::string label;
    Cell result;
    std::vector<std::string> members;
  };

  void add(const std::string& label, const Cell& result, const std::string& member) {
    Group* group = find_first(groups_, [&](const Group& each) {
      return each.label == label && each.result.text == result.text;
    });
    if (group == nullptr) group = &groups_.emplace_back(Group{label, result, {}});
    if (!member.empty()) group->members.push_back(member);
  }
  const std::vector<Group>& all() const { return groups_; }

 private:
  std::vector<Group> groups_;
};

}  // namespace

std::vector<const Distribution*> gpu_packages_of(const Situation& situation,
                                                 const Judgement& judgement) {
  const Relations& relations = situation.relations;
  std::vector<const Distribution*> packages;
  const auto add = [&](const Distribution* package) {
    package = relations.answerable_for(package);
    if (package != nullptr && !relations.is_unused(package) && !includes(packages, package)) {
      packages.push_back(package);
    }
  };
  for (const Diagnostic& diagnostic : judgement.diagnostics) {
    if (diagnostic.severity != Severity::note) add(diagnostic.package);
  }
  std::vector<const Distribution*> with_code;
  for (const JudgedPackage& judged : judgement.verdicts.packages) {
    with_code.push_back(judged.package);
  }
  // Among those that pass, the one that the user chose and the most others stand on comes first.
  const auto rank = [&](const Distribution* package) {
    return std::tuple(
        relations.is_nvidia_library(package), !is_users_choice(*package, situation.survey),
        -static_cast<std::ptrdiff_t>(relations.users_of(package).size()), package->normal_name);
  };
  std::stable_sort(with_code.begin(), with_code.end(),
                   [&](const auto* a, const auto* b) { return rank(a) < rank(b); });
  for (const Distribution* package : with_code) {
    // Triton's only device code is NVIDIA's profiler.
    const bool has_own_code = any(situation.survey.code, [&](const SurveyedCode& file) {
      return file.owner == package && !chooses_for_itself(file.binary);
    });
    if (has_own_code || package->was_requested || packages.empty() ||
        relations.is_nvidia_library(package)) {
      add(package);
    }
  }
  for (const Diagnostic& diagnostic : judgement.diagnostics) {
    if (diagnostic.id == FindingId::cpu_only_build) add(diagnostic.package);
  }
  return packages;
}

Table package_table(const Situation& situation, const Judgement& judgement) {
  Table table;
  if (situation.columns.empty()) return table;
  const std::vector<const Distribution*> packages = gpu_packages_of(situation, judgement);
  for (const Distribution* package : packages) {
    if (package->environment == nullptr && packages.size() == 1) continue;
    const Diagnostic* gravest = find_first(judgement.diagnostics, [&](const Diagnostic& each) {
      return situation.relations.answerable_for(each.package) == package &&
             (each.severity != Severity::note || each.id == FindingId::cpu_only_build);
    });
    const bool has_twin = any(packages, [&](const Distribution* other) {
      return other != package && other->title() == package->title();
    });
    table.push_back({word_for(gravest),
                     cat(package->title(), package->cuda ? cat(" (CUDA ", *package->cuda, ')') : "",
                         has_twin ? " in " + shown_path(package->location.substr(
                                                            0, package->location.size() - 1),
                                                        situation.survey)
                                  : "")});
  }
  return table;
}

Table gpu_table(const Situation& situation, const Judgement& judgement) {
  Groups drivers_by_gpu;
  std::set<std::string> results;
  for (std::size_t i = 0; i < situation.columns.size(); ++i) {
    const Column& column = situation.columns[i];
    const Cell result = result_on(i, situation, judgement);
    results.insert(result.text);
    drivers_by_gpu.add(
        column.gpu_count > 1 ? cat(column.label, " x", column.gpu_count) : column.label, result,
        column.platform.driver ? driver_number(*column.platform.driver, column.platform.gpu) : "");
  }
  if (results.size() < 2) return {};
  Groups gpus_by_drivers;
  for (const Groups::Group& gpu : drivers_by_gpu.all()) {
    gpus_by_drivers.add(join(gpu.members), gpu.result, gpu.label);
  }
  Table table;
  for (const Groups::Group& drivers : gpus_by_drivers.all()) {
    table.push_back(
        {drivers.result,
         cat(join(drivers.members), drivers.label.empty() ? "" : " with driver " + drivers.label)});
  }
  return table;
}

}  // namespace cuprobe
