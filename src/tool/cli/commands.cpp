// Each command: calls its engine, prints the answer, and gives the exit code.
#include <cstdio>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>

#include <cuprobe/check.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/run.hpp>
#include <cuprobe/scan.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/failure.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/json/writer.hpp"
#include "core/nvidia/gpus.hpp"
#include "tool/cli/command_line.hpp"
#include "tool/cli/output.hpp"
#include "tool/cli/report_file.hpp"
#include "tool/console/signals.hpp"
#include "tool/engine/engine.hpp"
#include "tool/inventory/environment_search.hpp"
#include "tool/present/listings.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/conclusion.hpp"

namespace cuprobe::cli {
namespace {

void add_requirements(std::string list, Policy& policy) {
  std::replace_if(
      list.begin(), list.end(), [](char c) { return c == ',' || c == ';'; }, ' ');
  std::istringstream words(lower(list));
  for (std::string word; words >> word;) {
    if (word == "native") {
      policy.require_native = true;
    } else if (word == "complete") {
      policy.require_complete = true;
    } else {
      throw UsageError{"--require takes native, complete or both, not \"" + word + '"'};
    }
  }
}

/// Returns whether there is one.
bool take_default_environment(const Request& request, Inputs& inputs, PageOptions& page_options) {
  const auto environment =
      request.environment.empty() ? find_environment() : environment_of_python(request.environment);
  if (!environment) return false;
  inputs.paths = environment->paths;
  page_options.environment = environment->description;
  return true;
}

std::string text_of(const RunReport& report, bool json) {
  if (!json) return to_string(report);
  std::ostringstream document;
  write_json(document, report);
  return document.str();
}

}  // namespace

Exit run_devices(const Request& request) {
  Machine machine = probe_isolated(request.probe);
  const std::size_t count = machine.devices.size();
  if (request.index) {
    remove_where(machine.devices,
                 [&](const Device& device) { return device.index != request.index; });
    if (machine.devices.empty()) {
      throw UsageError{
          "there is no device " + std::to_string(*request.index) + ": " +
          (count > 0 ? "this machine has " + count_of(count, "GPU") : machine.driver.reason)};
    }
  }
  if (request.json) {
    say(to_json(machine) + '\n');
  } else {
    say(devices_text(machine, request.full ? Length::full : Length::brief));
    if (!machine.devices.empty() && !machine.driver.reason.empty()) complain(machine.driver.reason);
  }
  return Exit::done;
}

Exit run_gpus(const Request& request) {
  say(request.json ? to_json(known_architectures()) + '\n' : gpus_text());
  return Exit::done;
}

Exit run_scan(const Request& request) {
  Inputs inputs = request.inputs;
  if (request.listing.kernels) inputs.inspect.decode_all = true;
  const ScanReport report = value_or_refuse(scan(ProgressLine().watching(inputs)));
  if (request.json) {
    write_json(std::cout, report, request.listing);
  } else {
    say(scan_text(report, inputs, request.listing, request.verbose ? Length::full : Length::brief));
  }
  complain(report.remarks.errors);
  return report.remarks.errors.empty() ? Exit::done : Exit::bad_input;
}

Exit run_check(const Request& request) {
  Inputs inputs = request.inputs;
  PageOptions page_options{request.verbose, request.markdown};
  if (inputs.paths.empty() && !inputs.pid &&
      !take_default_environment(request, inputs, page_options)) {
    throw UsageError{
        "no environment is active, and there is no .venv here or above, so give a path or --pid"};
  }
  CheckOptions options = request.check;
  options.probe = request.probe;
  options.all_missing_kernels = request.verbose;
  for (const std::string& list : request.require) add_requirements(list, options.policy);
  const bool is_local = options.gpus.empty() && options.machine_files.empty();
  if (request.json && request.markdown) throw UsageError{"give either --json or --markdown"};
  if (options.ask_driver && !(is_local && options.drivers.empty())) {
    throw UsageError{"--ask-driver asks this machine, so it takes no --gpu, --driver or --machine"};
  }

  const auto [report, page] = value_or_refuse(guarded(
      "", [&] { return answer_check(ProgressLine().watching(inputs), options, page_options); }));
  complain(report.remarks.errors);
  if (request.json) {
    write_json(std::cout, report);
  } else if (request.markdown) {
    say(to_markdown(page, report.remarks.errors));
  } else {
    say(page);
  }
  return static_cast<Exit>(report.conclusion);
}

Exit run_doctor(const Request& request) {
  Inputs inputs = request.inputs;
  PageOptions page_options{request.verbose};
  // Another root is another machine, of which our environment is no part.
  const bool is_default = inputs.paths.empty() && request.doctor.root.empty() &&
                          take_default_environment(request, inputs, page_options);
  const auto [diagnosis, page] = value_or_refuse(guarded(
      "", [&] { return answer_doctor(inputs, request.doctor, request.probe, page_options); }));
  if (request.json) {
    say(to_json(diagnosis) + '\n');
  } else {
    say(page);
  }
  complain(diagnosis.errors);
  if (!diagnosis.errors.empty() && !is_default) return Exit::bad_input;
  return diagnosis.passed ? Exit::done : Exit::failed;
}

Exit run_watched(const Request& request) {
  const RunRequest& run = request.run;
  if (run.command.empty()) {
    throw UsageError{"name a command to run, as in: cuprobe run -- python train.py"};
  }
  std::optional<ReportFile> file;
  if (run.output) file.emplace(*run.output, run.command);

  survive_late_signals();
  const RunReport report = value_or_refuse(watch_run(run.command));
  survive_closed_pipes();
  const std::string text = text_of(report, request.json);
  if (!file) (void)std::fputs(text.c_str(), stderr);
  if (file && report.start_error) (void)std::fputs(to_string(report).c_str(), stderr);
  // A command that never started has no report that is worth what a file holds.
  const bool writes_file = file && (file->is_stream() || !report.start_error);
  const bool is_lost = writes_file && !file->write(text);
  if (is_lost) complain(*run.output + ": the report could not be written");

  // bash stops a loop at Ctrl-C only if its child died of the signal.
  if (report.signal) die_of_signal(*report.signal);
  if (report.exit_status != 0) return static_cast<Exit>(report.exit_status);
  if (is_lost) return Exit::bad_input;
  return run.require_native ? static_cast<Exit>(conclusion_of(report)) : Exit::done;
}

}  // namespace cuprobe::cli
