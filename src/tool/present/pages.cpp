// Puts the pages of `check` and `doctor` together.
#include "tool/present/pages.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include <cuprobe/baseline.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "core/doctor/uuids.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/listings.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/names.hpp"
#include "tool/present/tables.hpp"
#include "tool/rules/causes.hpp"
#include "tool/rules/conclusion.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kMostRegressions = 20;
constexpr std::size_t kMostNamedAnyway = 3;

ColumnList all_columns(const Situation& situation) {
  return situation.columns_where([](const Column& /*column*/) { return true; });
}

Cell status_of(Conclusion conclusion) {
  switch (conclusion) {
    case Conclusion::passed: return {"Passed", Colour::good};
    case Conclusion::failed: return {"Did not pass", Colour::bad};
    case Conclusion::bad_input: return {"Some input could not be read", Colour::bad};
    case Conclusion::undecided: break;
  }
  return {"Could not tell", Colour::warning};
}

/// "torch 2.16.0 and 2 more packages run on the H100". Empty where no code was judged.
std::string that_all_runs(const Outcome& outcome) {
  const Situation& situation = outcome.situation;
  const Verdicts& verdicts = outcome.judgement.verdicts;
  std::vector<std::string> names;
  for (const Distribution* package : gpu_packages_of(situation, outcome.judgement)) {
    if (situation.survey.has_code(*package)) names.push_back(package->title());
  }
  for (const CheckedFile& file : verdicts.files) {
    // A process has the driver among its files, whose code is no part of the question.
    if (!file.package && !is_driver_library(file.path) &&
        worst_of(file.outcomes) > Concern::no_device_code) {
      names.push_back(short_path(file.path, situation.survey));
    }
  }
  if (situation.columns.empty()) return "";
  const std::string gpus = name_of_gpus(all_columns(situation), situation.columns);
  if (names.empty()) {
    const bool has_compiler = any(
        situation.survey.files, [](const SurveyedFile& file) { return file.compiler.has_value(); });
    return has_compiler ? "the run-time compiler suits " + gpus : "";
  }
  return cat(first_few(names, 1), names.size() > 1 ? " run on " : " runs on ", gpus);
}

/// "Checked .venv on the RTX 3090 with driver 570".
std::string what_was_checked(const Outcome& outcome) {
  const Situation& situation = outcome.situation;
  std::vector<std::string> paths;
  for (const std::string& path : outcome.inputs.paths) {
    paths.push_back(outcome.options.environment.empty()
                        ? short_path(normal_path(path), situation.survey)
                        : shown_path(path, situation.survey));
  }
  if (outcome.inputs.pid) paths = {cat("process ", *outcome.inputs.pid)};
  std::string text = "Checked " + first_few(paths, 1);
  if (!outcome.options.environment.empty()) text += cat(" (", outcome.options.environment, ')');
  if (situation.columns.empty()) return text;
  text += " on " + name_of_gpus(all_columns(situation), situation.columns);
  const Platform& first = situation.columns[0].platform;
  const bool has_one_driver = !any(situation.columns, [&](const Column& column) {
    return column.platform.driver != first.driver;
  });
  return has_one_driver && first.driver
             ? cat(text, " with driver ", driver_number(*first.driver, first.gpu))
             : text;
}

std::string tally_of(const std::vector<Message>& causes, Conclusion conclusion) {
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::error, Severity::warning}) {
    const auto count = std::count_if(causes.begin(), causes.end(), [&](const Message& each) {
      return each.severity == severity;
    });
    if (count > 0) counts.push_back(count_of(count, to_string(severity)));
  }
  if (conclusion == Conclusion::failed && !counts.empty()) return join(counts);
  return lower(status_of(conclusion).text) +
         (counts.empty() ? "" : ", with " + join(counts, " and "));
}

/// With no driver named, a pass holds only from some driver on.
std::optional<std::string> note_on_drivers(const Outcome& outcome) {
  const Situation& situation = outcome.situation;
  std::map<CudaVersion, ColumnList> by_driver;
  for (std::size_t i = 0; i < situation.columns.size(); ++i) {
    const auto oldest = situation.columns[i].platform.driver
                            ? std::nullopt
                            : oldest_driver_for(i, situation, outcome.judgement.verdicts);
    if (oldest) by_driver[*oldest].push_back(i);
  }
  const auto needs = mapped(by_driver, [&](const auto& each) {
    const auto& [driver, columns] = each;
    return cat(name_of_driver(driver, situation.columns[columns[0]].platform.gpu), " or later",
               columns.size() < situation.columns.size()
                   ? " on " + name_of_gpus(columns, situation.columns)
                   : "");
  });
  return needs.empty()
             ? std::nullopt
             : std::optional(cat("No driver was named. The code needs ", join(needs, "; "), '.'));
}

void add_comparison(const CheckReport& report, Page& page) {
  const Comparison& comparison = *report.comparison;
  const Columns& columns = report.columns;
  const std::size_t worse = comparison.regressions.size();
  page.answer =
      cat(worse > 0 ? count_of(worse, "result") : "nothing has", " got worse since the baseline");
  for (const Regression& regression : comparison.regressions) {
    if (!page.is_verbose && page.regressions.size() == kMostRegressions) {
      page.regressions.push_back(cat(worse - kMostRegressions, " more; see --verbose."));
      break;
    }
    page.regressions.push_back(
        cat(regression.subject,
            regression.column ? " on " + name_of_column(*regression.column, columns) : "", ": ",
            regression.change, '.'));
  }
  page.sizes = size_table(comparison);
  // What the baseline already had is no news.
  if (!page.is_verbose && report.conclusion == Conclusion::passed) page.causes.clear();
}

bool opens_with_a_cause(const Page& page) {
  return !page.causes.empty() && page.causes[0].severity != Severity::note;
}

}  // namespace

std::vector<Message> causes_of(const Outcome& outcome) {
  std::vector<Message> messages;
  for (const RootCause& cause : root_causes(outcome.judgement.diagnostics, outcome.situation)) {
    if (cause.lead->is_optional && !outcome.options.is_verbose) continue;
    Message& message =
        messages.emplace_back(message_for(cause, outcome.situation, outcome.judgement.verdicts));
    if (outcome.options.is_verbose && message.affects.size() > kMostNamedAnyway) {
      message.evidence.push_back(cat("In all, it affects ", join(message.affects), '.'));
    }
    if (cause.lead->as<MachineFault>() == nullptr || outcome.options.is_verbose) continue;
    // People paste the text into public reports.
    for (std::string* text : {&message.headline, &message.help}) hide_uuids_in(*text);
    std::for_each(message.evidence.begin(), message.evidence.end(), hide_uuids_in);
  }
  return messages;
}

std::vector<Finding> findings_of(const Outcome& outcome, bool (*is_listed)(const Diagnostic&)) {
  std::vector<Finding> findings;
  for (const Diagnostic& diagnostic : outcome.judgement.diagnostics) {
    if (!is_listed(diagnostic)) continue;
    if (const auto* own = diagnostic.as<MachineFault>()) {
      findings.push_back(own->finding);
      continue;
    }
    Finding& finding = findings.emplace_back(
        to_finding(message_for({&diagnostic}, outcome.situation, outcome.judgement.verdicts)));
    if (diagnostic.package != nullptr) finding.package = diagnostic.package->name;
    finding.affects.clear();
  }
  return findings;
}

Page check_page(const Outcome& outcome, const CheckReport& report) {
  const PageOptions& options = outcome.options;
  Page page{status_of(report.conclusion)};
  page.is_verbose = options.is_verbose;
  page.causes = causes_of(outcome);
  if (report.conclusion == Conclusion::bad_input) {
    // That there is no code may be only because of what could not be read.
    remove_where(page.causes, [](const Message& each) {
      return each.id == to_string(FindingId::no_device_code);
    });
    const bool has_more = !page.causes.empty() || !outcome.judgement.verdicts.files.empty();
    page.answer = cat(count_of(report.remarks.errors.size(), "error"),
                      has_more ? ", and the rest is judged below" : "");
  } else if (!opens_with_a_cause(page)) {
    page.answer = that_all_runs(outcome);
    if (page.answer.empty()) {
      page.answer =
          "there is no device code in " + count_of(report.remarks.files_without_code, "file");
    }
  }
  if (report.comparison && report.conclusion != Conclusion::bad_input) {
    add_comparison(report, page);
  }
  if (options.is_verbose) {
    page.details = reasons_of_files(outcome.situation, outcome.judgement.verdicts);
  }
  for (std::string& line : answers_of_the_driver(outcome.situation, outcome.judgement.verdicts)) {
    page.details.push_back(std::move(line));
  }
  if (options.is_verbose || options.has_verdict_table) {
    add_verdict_table(outcome.situation, outcome.judgement, page);
  } else {
    page.packages = package_table(outcome.situation, outcome.judgement);
    page.gpus = gpu_table(outcome.situation, outcome.judgement);
  }
  page.notes = report.remarks.notes;
  if (auto note = note_on_drivers(outcome)) page.notes.push_back(std::move(*note));
  page.summary =
      cat(what_was_checked(outcome), ": ", tally_of(page.causes, report.conclusion), '.');
  return page;
}

Page doctor_page(const Outcome& outcome, const Diagnosis& diagnosis,
                 const std::vector<std::string>& notes) {
  Page page{diagnosis.usable ? Cell("CUDA is usable", Colour::good)
                             : Cell("CUDA is not usable", Colour::bad)};
  page.is_verbose = outcome.options.is_verbose;
  page.causes = causes_of(outcome);
  if (!opens_with_a_cause(page)) {
    page.answer = that_all_runs(outcome);
    if (page.answer.empty()) {
      page.answer = "the driver shows " + count_of(diagnosis.machine.devices.size(), "GPU");
    }
  }
  page.packages = package_table(outcome.situation, outcome.judgement);
  page.notes = notes;
  for (std::string& line :
       lines_on_machine(diagnosis.machine, page.is_verbose ? Length::full : Length::brief)) {
    page.notes.push_back(std::move(line));
  }
  const bool has_inputs = !outcome.inputs.paths.empty() || outcome.inputs.pid;
  page.summary =
      cat(has_inputs ? what_was_checked(outcome) : "Checked this machine", ": ",
          diagnosis.usable ? "" : "CUDA is not usable, ",
          tally_of(page.causes, diagnosis.passed ? Conclusion::passed : Conclusion::failed), '.');
  return page;
}

}  // namespace cuprobe
