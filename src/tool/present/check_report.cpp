// Fills a CheckReport from the verdicts and the diagnostics.
#include "tool/present/check_report.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/inspect.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/target.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/notes.hpp"
#include "tool/rules/conclusion.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// The verdicts and the columns of a report already say what the others would.
bool is_among_findings(const Diagnostic& diagnostic) {
  return !diagnostic.is_any_of<PackageTrouble, FileTrouble, NoGpu, NoDeviceCode, MachineFault>();
}

/// What a diagnostic is about, in words that stay the same from one build to the next.
std::set<std::string> subjects_of(const Diagnostic& diagnostic, const Columns& columns) {
  std::set<std::string> subjects;
  for (const std::size_t column : diagnostic.columns) subjects.insert(subject_of(columns[column]));
  if (const auto* missing = diagnostic.as<LibraryMissing>()) {
    for (const UnmetNeed& unmet : missing->needs) subjects.emplace(stem_of(unmet.need->name));
  }
  if (const auto* missing = diagnostic.as<ProgramLibraryMissing>()) {
    for (const Dependency& each : missing->libraries) {
      subjects.emplace(contains(each.name, ".so") ? stem_of(each.name) : each.name);
    }
  }
  if (diagnostic.as<BuiltForOtherFramework>() != nullptr && diagnostic.package != nullptr) {
    subjects.insert(diagnostic.package->normal_name);
  }
  return subjects;
}

std::vector<TargetSize> total_sizes(const std::vector<SurveyedCode>& code) {
  std::map<Target, TargetSize> by_target;
  for (const CodeFile& file : code) {
    for (const TargetSize& size : summarize(file.binary).sizes) {
      TargetSize& total = by_target[size.target];
      total.target = size.target;
      total.images += size.images;
      total.stored_bytes += size.stored_bytes;
      total.expanded_bytes += size.expanded_bytes;
    }
  }
  std::vector<TargetSize> sizes;
  sizes.reserve(by_target.size());
  for (const auto& [target, total] : by_target) sizes.push_back(total);
  return sizes;
}

}  // namespace

CheckReport report_of(const Outcome& outcome, Remarks remarks) {
  const Situation& situation = outcome.situation;
  const Verdicts& verdicts = outcome.judgement.verdicts;
  CheckReport report;
  report.columns = situation.columns;
  for (const JudgedPackage& judged : verdicts.packages) {
    report.packages.push_back(explain(judged, situation, verdicts));
  }
  report.findings = findings_of(outcome, is_among_findings);
  for (const Diagnostic& each : outcome.judgement.diagnostics) {
    if (!is_among_findings(each) || effect_of(each.id, each.severity) == Effect::passes) continue;
    std::set<std::string> subjects = subjects_of(each, situation.columns);
    if (!subjects.empty()) report.finding_subjects[to_string(each.id)].merge(subjects);
  }
  report.sizes = total_sizes(situation.survey.code);
  report.remarks = std::move(remarks);
  add_all(notes_on(situation), report.remarks.notes);
  return report;
}

void sort_files_worst_first(CheckReport& report) {
  std::vector<std::size_t> order(report.files.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return worst_of(report.files[a].outcomes) > worst_of(report.files[b].outcomes);
  });
  std::vector<CheckedFile> sorted;
  std::vector<std::size_t> new_index(order.size());
  for (const std::size_t old : order) {
    new_index[old] = sorted.size();
    sorted.push_back(std::move(report.files[old]));
  }
  report.files = std::move(sorted);
  const auto renumber = [&](std::vector<std::size_t>& files) {
    for (std::size_t& file : files) file = new_index[file];
  };
  for (CheckedPackage& package : report.packages) {
    renumber(package.files);
    for (PackageOutcome& outcome : package.outcomes) {
      renumber(outcome.at_fault);
      renumber(outcome.unavailable);
    }
  }
}

}  // namespace cuprobe
