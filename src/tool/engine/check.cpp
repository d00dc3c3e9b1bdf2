// check(): whether the inputs run on some GPUs.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/doctor/facts.hpp"
#include "core/doctor/rules.hpp"
#include "core/ldso/search.hpp"
#include "tool/baseline/baseline.hpp"
#include "tool/engine/engine.hpp"
#include "tool/engine/evidence.hpp"
#include "tool/engine/steps.hpp"
#include "tool/facts/fleet.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/inventory/fleet.hpp"
#include "tool/inventory/inputs.hpp"
#include "tool/inventory/survey.hpp"
#include "tool/present/check_report.hpp"
#include "tool/present/notes.hpp"
#include "tool/present/page.hpp"
#include "tool/present/pages.hpp"
#include "tool/rules/conclusion.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

/// What the doctor would say of the driver that was just probed.
Findings findings_on(const Machine& machine) {
  return diagnose_from(facts_of_process(machine.driver, SystemSearch(), environment_variable))
      .findings;
}

/// A machine without NVIDIA's driver has simply no GPU. In any other that shows none, something is
/// broken, and that is told first. It decides nothing, since the code may be meant for elsewhere.
void put_machine_first(const Machine& machine, Diagnostics& diagnostics) {
  if (!machine.devices.empty() || machine.driver.state == DriverState::not_installed) return;
  const Findings findings = findings_on(machine);
  if (has_error(findings)) diagnostics.insert(diagnostics.begin(), diagnostic_of(findings[0]));
}

/// The shell turns `--machine nodes/*.json` into one machine and many paths. Those hold no device
/// code, and the check would pass without the GPUs that they describe.
std::vector<Error> machines_among_paths(const Survey& survey, const CheckOptions& options) {
  const auto ending_of = [](const std::string& path) {
    const std::string_view name = file_name(path);
    return std::string(name.substr(std::min(name.rfind('.'), name.size())));
  };
  std::vector<Error> errors;
  for (const SurveyedCode& file : survey.code) {
    const std::string& path = file.binary.path;
    const auto is_sibling = [&](const std::string& machine) {
      return folder_of(with_slashes(machine)) == folder_of(path) &&
             ending_of(machine) == ending_of(path);
    };
    if (file.binary.format == Format::other && any(options.machine_files, is_sibling)) {
      errors.push_back({ErrorCode::invalid_argument, path,
                        "it is no binary. If it is a saved machine, put --machine before each "
                        "file, or name their folder"});
    }
  }
  return errors;
}

void compare_with_baseline(const std::string& path, CheckReport& report) {
  auto comparison = guarded(path, [&] { return compare(read_saved_check(path), report); });
  if (comparison) {
    report.comparison = std::move(*comparison);
  } else {
    report.remarks.errors.push_back(comparison.error());
  }
}

}  // namespace

Answer<CheckReport> answer_check(Inputs inputs, const CheckOptions& options,
                                 const PageOptions& page_options) {
  const bool is_local = options.gpus.empty() && options.machine_files.empty();
  const Destination destination =
      is_local ? Destination::this_machine : Destination::another_machine;
  if (options.ask_driver && !(is_local && options.drivers.empty())) {
    fail(ErrorCode::invalid_argument, "only this machine's own GPUs and driver can be asked");
  }
  // Standard input cannot be read a second time.
  if (options.all_missing_kernels && includes(inputs.paths, "-")) inputs.inspect.decode_all = true;

  // Read.
  Fleet fleet = named_fleet(options);
  auto [machine, inventory] =
      while_probing([&] { return is_local ? probe_isolated(options.probe) : Machine(); },
                    [&] { return read_inputs(inputs, destination); });
  if (is_local) add_machine(machine, {}, drivers_of(options), fleet);
  Remarks remarks = remarks_on(inventory);
  remarks.errors.insert(remarks.errors.begin(), fleet.errors.begin(), fleet.errors.end());
  add_all(notes_on(fleet), remarks.notes);
  const Survey survey = survey_of(std::move(inventory), inputs, destination);
  add_all(machines_among_paths(survey, options), remarks.errors);

  Question question = question_for(fleet);
  question.policy = options.policy;
  question.allow_no_code = options.allow_no_code;
  question.lacks_jit_compiler =
      is_local && options.drivers.empty() && lacks_jit_compiler(findings_on(machine));
  if (options.ask_driver) add_all(ask_the_driver(survey, options, question), remarks.errors);
  if (options.all_missing_kernels) find_missing_kernels(survey, inputs, question);

  // Judge.
  const Situation situation(survey, question);
  Judgement judgement = judge(situation);
  const Outcome outcome{situation, judgement, inputs, page_options};
  CheckReport report = report_of(outcome, std::move(remarks));
  if (!options.baseline.empty()) {
    report.files = judgement.verdicts.files;
    compare_with_baseline(options.baseline, report);
  }
  report.conclusion =
      conclusion_of(judgement.diagnostics, report.comparison, !report.remarks.errors.empty());
  if (is_local) put_machine_first(machine, judgement.diagnostics);

  // Word.
  Page page = check_page(outcome, report);
  report.causes = to_findings(page.causes);
  report.files = std::move(judgement.verdicts.files);
  if (!page_options.environment.empty()) {
    report.remarks.notes.insert(report.remarks.notes.begin(), page.summary);
  }
  if (inputs.pid) sort_files_worst_first(report);
  return {std::move(report), std::move(page)};
}

Result<CheckReport> check(const Inputs& inputs, const CheckOptions& options) {
  return guarded("", [&] { return answer_check(inputs, options, {}).report; });
}

}  // namespace cuprobe
