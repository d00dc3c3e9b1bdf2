// watch_run(): what a command loaded, and why it went wrong if it did.
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/run.hpp>

#include "core/base/failure.hpp"
#include "core/base/ranges.hpp"
#include "core/os/files.hpp"
#include "tool/engine/steps.hpp"
#include "tool/facts/fleet.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/inventory/fleet.hpp"
#include "tool/inventory/inputs.hpp"
#include "tool/inventory/survey.hpp"
#include "tool/present/page.hpp"
#include "tool/present/pages.hpp"
#include "tool/present/run_page.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"
#include "tool/run/driver_faults.hpp"
#include "tool/run/evidence.hpp"
#include "tool/run/loaded_packages.hpp"
#include "tool/run/recording.hpp"
#include "tool/run/watched_run.hpp"

namespace cuprobe {
namespace {

/// Adds the report's findings, and returns the causes among them.
std::vector<Message> tell(const Situation& situation, const Judgement& judgement,
                          RunReport& report) {
  const Inputs inputs;
  const PageOptions options;
  const Outcome outcome{situation, judgement, inputs, options};
  add_all(findings_of(outcome, [](const Diagnostic& /*any*/) { return true; }), report.findings);
  return causes_of(outcome);
}

/// Advice has to suit this machine's GPUs.
Question question_for_this_machine() {
  Fleet fleet;
  add_machine(probe_isolated({"", kSecondWait}), {}, {}, fleet);
  return question_for(fleet);
}

std::vector<Message> explain(const Recording& recording, RunReport& report) {
  const RunEvidence evidence = evidence_in(recording, report.exit_status);
  const bool is_explained =
      find_with(evidence.diagnostics, &Diagnostic::severity, Severity::error) != nullptr;
  const Inputs inputs = is_explained ? Inputs() : inputs_behind(recording);
  const bool has_advice_for_gpu = any(evidence.diagnostics, [](const Diagnostic& each) {
    return each.package != nullptr || each.as<DriverOlderThanRuntime>() != nullptr;
  });
  const Question question =
      has_advice_for_gpu || !inputs.paths.empty() ? question_for_this_machine() : Question();

  std::vector<Message> causes;
  if (!inputs.paths.empty()) {
    const Survey survey = survey_of(read_inputs(inputs, Destination::this_machine), inputs,
                                    Destination::this_machine);
    const Situation situation(survey, question);
    Judgement judgement = judge(situation);
    keep_what_bears_on_run(judgement.diagnostics, situation, recording, report);
    causes = tell(situation, judgement, report);
  }
  add_all(tell(Situation(evidence.survey, question), {{}, evidence.diagnostics}, report), causes);
  return causes;
}

RunReport answer_run(const std::vector<std::string>& command) {
  WatchedRun run = run_and_watch(command);
  RunReport& report = run.report;
  std::vector<Message> causes;
  // A sound run asks for much that is not there.
  if (report.exit_status != 0 || report.modules.empty()) {
    causes = guarded_or(causes, [&] { return explain(run.recording, report); });
  }
  for (BlindSpot& spot : report.blind_spots) {
    if (spot.reason.empty()) spot.reason = reason_of(spot.kind);
  }
  const Page page = run_page(report, std::move(causes), real_path(".").value_or("") + '/');
  report.causes = to_findings(page.causes);
  report.text = to_text(page);
  return std::move(report);
}

}  // namespace

Result<RunReport> watch_run(const std::vector<std::string>& command) {
  if (watch_library().empty()) {
    return Error{ErrorCode::unavailable, "", "a program can be watched only on Linux with glibc"};
  }
  if (command.empty()) return Error{ErrorCode::invalid_argument, "", "there is no command to run"};
  return guarded("", [&] { return answer_run(command); });
}

}  // namespace cuprobe
