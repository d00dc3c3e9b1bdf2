#include <cctype>
#include <future>

#include "check_report.hpp"
#include "document.hpp"
#include "inputs.hpp"
#include "unpacker.hpp"

namespace cuprobe::cli {
namespace {

Policy policy_of(const Request& request) {
  Policy policy;
  policy.allow_partial = request.allow_partial;
  for (std::string word : split_list(request.require, "--require")) {
    for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (word != "native" && word != "complete") {
      throw UsageError{"--require takes native, complete or both, not \"" + word + '"'};
    }
    (word == "native" ? policy.require_native : policy.require_complete) = true;
  }
  return policy;
}

/// The oldest driver on which the verdict holds; empty where that is newer than our tables.
std::optional<CudaVersion> assumed_driver(const Assessment& assessment, Capability gpu) {
  if (assessment.oldest_driver || !assessment.selected.empty()) return assessment.oldest_driver;
  for (const Architecture& known : known_architectures()) {
    if (known.compute_capability == gpu) return known.first_driver;
  }
  return std::nullopt;
}

Outcome judge(const Binary& binary, const Column& column, const Policy& policy,
              const Request& request, std::vector<Error>& errors) {
  Outcome outcome{assess(binary, column.platform, policy), column.platform.driver, {}};
  if (!outcome.driver) outcome.driver = assumed_driver(outcome.assessment, column.platform.gpu);
  if (request.ask_driver && has_device_code(binary)) {
    auto confirmation = ask_driver(binary, *column.device, policy, request.probe);
    if (confirmation) {
      outcome.assessment = confirmation->assessment;
      outcome.confirmation = std::move(*confirmation);
    } else {
      errors.push_back(confirmation.error());
    }
  }
  return outcome;
}

void sort_worst_first(std::vector<CheckedFile>& files) {
  std::stable_sort(files.begin(), files.end(),
                   [&](const auto& a, const auto& b) { return worst_of(a) > worst_of(b); });
}

Exit exit_of(const CheckReport& report, const Fleet& fleet, bool gate_is_empty, bool has_errors) {
  bool failed = gate_is_empty;
  bool undecided = report.columns.empty() || fleet.has_unknown_gpu;
  for (const CheckedFile& file : report.files) {
    for (const Outcome& outcome : file.outcomes) {
      (outcome.assessment.undecided ? undecided : failed) |= !outcome.assessment.passed;
    }
  }
  return has_errors  ? Exit::bad_input
         : failed    ? Exit::failed
         : undecided ? Exit::undecided
                     : Exit::done;
}

Json confirmation_json(const Confirmation& confirmation) {
  const UnitCounts& said = confirmation.units;
  return {{"units",
           {{"native", said.native},
            {"jit", said.jit},
            {"fails", said.fails},
            {"unknown", said.unknown}}},
          {"agreed", confirmation.agreed},
          {"settled", confirmation.settled},
          {"disagreed", confirmation.disagreed},
          {"disagreements", confirmation.disagreements},
          {"unconfirmed", confirmation.unconfirmed}};
}

Json results_json(const CheckReport& report) {
  Json results = Json::array();
  for (const CheckedFile& file : report.files) {
    for (std::size_t i = 0; i < file.outcomes.size(); ++i) {
      const Column& column = report.columns[i];
      const Outcome& outcome = file.outcomes[i];
      Json result{{"path", file.path},
                  {"gpu", sm_name(column.platform.gpu)},
                  {"label", column.label},
                  {"gpu_count", column.gpu_count},
                  {"driver", name_or_null(outcome.driver)},
                  {"driver_assumed", !column.platform.driver}};
      result.update(Json::parse(to_json(outcome.assessment)));
      if (outcome.confirmation) result["confirmation"] = confirmation_json(*outcome.confirmation);
      results.push_back(std::move(result));
    }
  }
  return results;
}

/// Reads the inputs while a child process waits for `cuInit`.
Haul read_while_probing(const Request& request, Fleet& fleet) {
  const std::vector<CudaVersion> drivers = parse_drivers(request.targets);
  // The child must not be forked in the middle of loading libarchive.
  if (!request.inputs.paths.empty()) why_no_unpacker();
  auto probed = std::async([&] { return probe_isolated(request.probe); });
  Haul haul = read_inputs(request.inputs);
  const Machine machine = probed.get();
  add_machine(machine, "This machine", drivers, fleet);
  if (machine.devices.empty())
    fleet.notes.emplace_back("Name one with --gpu, or ask `cuprobe doctor` why.");
  return haul;
}

std::vector<std::string> notes_for(const Fleet& fleet, const Haul& haul, bool gate_is_empty) {
  std::vector<std::string> notes = fleet.notes;
  for (std::string& note : notes_on(haul)) notes.push_back(std::move(note));
  const JitSettings jit = jit_settings_from_environment();
  if (jit.forced_by) notes.push_back(*jit.forced_by + " is set, so cubins do not count.");
  if (jit.disabled_by) notes.push_back(*jit.disabled_by + " is set, so PTX does not count.");
  if (gate_is_empty)
    notes.emplace_back("No input holds device code, and --require does not pass on nothing.");
  return notes;
}

}  // namespace

Exit run_check(const Request& typed) {
  Request request = typed;
  reclaim_machines(request.inputs.paths, request.targets);
  const Policy policy = policy_of(request);
  const bool is_local = request.targets.gpus.empty() && request.targets.machines.empty();
  if (request.ask_driver && !(is_local && request.targets.drivers.empty())) {
    throw UsageError{"--ask-driver asks this machine, so it takes no --gpu, --driver or --machine"};
  }
  Fleet fleet = is_local ? Fleet() : named_fleet(request.targets);
  const Haul haul = is_local ? read_while_probing(request, fleet) : read_inputs(request.inputs);
  std::vector<Error> errors = fleet.errors;
  errors.insert(errors.end(), haul.errors.begin(), haul.errors.end());

  CheckReport report;
  report.columns = fleet.columns;
  report.without_code = count_without_code(haul);
  for (const Binary& binary : haul.binaries) {
    CheckedFile& file = report.files.emplace_back(CheckedFile{binary.path, {}});
    for (const Column& column : report.columns) {
      file.outcomes.push_back(judge(binary, column, policy, request, errors));
    }
  }
  if (request.inputs.pid) sort_worst_first(report.files);
  const bool gate_is_empty =
      !request.require.empty() &&
      std::none_of(haul.binaries.begin(), haul.binaries.end(), has_device_code);
  report.notes = notes_for(fleet, haul, gate_is_empty);
  report.exit = exit_of(report, fleet, gate_is_empty, !errors.empty());

  complain(errors);
  if (request.json) {
    Json document = new_document("check");
    document["passed"] = report.exit == Exit::done;
    document["errors"] = json_of(errors);
    document["results"] = results_json(report);
    describe_inputs(haul, report.notes, document);
    say_json(document);
  } else {
    say_check(report, request.verbose);
  }
  return report.exit;
}

}  // namespace cuprobe::cli
