#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <system_error>

#include <cuprobe/environment.hpp>

#include "tool/cli/check_view.hpp"
#include "tool/cli/command_line.hpp"
#include "tool/cli/output.hpp"
#include "tool/cli/report_file.hpp"
#include "tool/console/signals.hpp"

namespace cuprobe::cli {
namespace {

/// Keeps the table of GPUs within 100 columns.
constexpr std::size_t kProductsWidth = 62;

std::string driver_line(const Driver& driver) {
  std::string line = std::string("Driver: ") + to_string(driver.state);
  if (driver.version) line += ", CUDA " + to_string(*driver.version);
  if (driver.module_loading)
    line += std::string(", ") + to_string(*driver.module_loading) + " loading";
  if (driver.path) line += ", " + printable(*driver.path);
  return line;
}

void say_devices(const Machine& machine, bool full) {
  if (machine.devices.empty()) return say(to_string(machine.driver));
  if (full) say(driver_line(machine.driver));
  for (const Device& device : machine.devices) {
    std::string text = full ? '\n' + to_table(device) : to_string(device) + '\n';
    text.pop_back();
    say(text);
  }
  if (!machine.driver.reason.empty()) complain(machine.driver.reason);
}

void say_machine(const Machine& machine) {
  say(driver_line(machine.driver) + " (cuprobe " + library_version() + ')');
  for (const Device& device : machine.devices) {
    // nvidia-smi numbers GPUs differently, so the index alone does not say which one this is.
    say(to_string(device) + printable((device.pci_bus_id ? " at " + *device.pci_bus_id : "") +
                                      (device.uuid ? ", " + *device.uuid : "")));
  }
}

namespace fs = std::filesystem;

void add_requirements(std::string list, Policy& policy) {
  for (char& c : list) {
    c = c == ',' || c == ';' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  std::istringstream words(list);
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

/// Whether one glob could have given both.
bool are_siblings(const fs::path& a, const fs::path& b) {
  return a.parent_path() == b.parent_path() && a.extension() == b.extension();
}

bool looks_like_saved_machine(const std::string& name, const std::string& last_machine) {
  const fs::path path = fs::u8path(name);
  std::error_code ignored;
  if (path.extension() == ".json") return !fs::is_directory(path, ignored);
  if (!fs::is_regular_file(path, ignored)) return false;
  std::string head(4096, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), static_cast<std::streamsize>(head.size())).gcount());
  if (identify(head) != Format::other) return false;
  // A node may have printed nothing, an error or a long banner. It must not pass for an input.
  const bool is_plain_text = head.find('\0') == std::string::npos && head.rfind("#!", 0) != 0;
  if (is_plain_text && are_siblings(path, fs::u8path(last_machine))) return true;
  head.erase(std::remove(head.begin(), head.end(), '\0'), head.end());  // UTF-16.
  return head.find("\"schema\"") != std::string::npos;
}

/// `--machine *.json` leaves every file but the first among the paths. Moves them back.
void reclaim_machines(std::vector<std::string>& paths, std::vector<std::string>& machines) {
  if (machines.empty()) return;
  const auto is_input = [&](const std::string& path) {
    return !looks_like_saved_machine(path, machines.back());
  };
  const auto first_saved = std::stable_partition(paths.begin(), paths.end(), is_input);
  machines.insert(machines.end(), first_saved, paths.end());
  paths.erase(first_saved, paths.end());
}

/// What `--require native` makes of a command that succeeded.
Exit require_native(const RunReport& report) {
  bool is_undecided = !report.blind_spots.empty();
  for (const LoadedCode& code : report.modules) {
    if (is_served_library(code)) continue;
    if (code.loads.jit > 0 || code.loads.fails > 0) return Exit::failed;
    is_undecided |= code.loads.unknown > 0;
  }
  if (is_undecided) return Exit::undecided;
  return report.modules.empty() ? Exit::failed : Exit::done;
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
    const auto is_other = [&](const Device& device) { return device.index != request.index; };
    auto& devices = machine.devices;
    devices.erase(std::remove_if(devices.begin(), devices.end(), is_other), devices.end());
    if (devices.empty()) {
      throw UsageError{
          "there is no device " + std::to_string(*request.index) + ": " +
          (count > 0 ? "this machine has " + counted(count, "GPU") : machine.driver.reason)};
    }
  }
  if (request.json) {
    say(to_json(machine));
  } else {
    say_devices(machine, request.full);
  }
  return Exit::done;
}

Exit run_doctor(const Request& request) {
  Inputs inputs = request.inputs;
  // Another root is another machine, of which our environment is no part.
  const bool takes_default = inputs.paths.empty() && request.doctor.root.empty();
  const auto environment = takes_default ? default_environment(request) : std::nullopt;
  if (environment) inputs.paths = environment->paths;
  DoctorOptions options = request.doctor;
  // People paste the text into public reports.
  options.hide_uuids |= !request.json && !request.verbose;
  const auto result = doctor_report(inputs, options, request.probe);
  if (!result) throw UsageError{result.error().cause};
  const Diagnosis& diagnosis = result->diagnosis;
  if (request.json) {
    write_json(std::cout, *result);
  } else {
    say_text(view_of(*result, request.verbose ? Form::verbose : Form::brief));
    say_machine(diagnosis.machine);
    if (environment) say("Checked " + printable(environment->description) + '.');
  }
  complain(diagnosis.errors);
  if (!diagnosis.errors.empty() && !environment) return Exit::bad_input;
  const bool has_error =
      !diagnosis.findings.empty() && diagnosis.findings[0].severity == Severity::error;
  return diagnosis.usable && !has_error ? Exit::done : Exit::failed;
}

Exit run_gpus(const Request& request) {
  if (request.json) {
    say(to_json(known_architectures()));
    return Exit::done;
  }
  std::vector<Row> rows{{{"GPU"}, {"architecture"}, {"first driver"}, {"products"}}};
  for (const Architecture& known : known_architectures()) {
    rows.push_back({sm_name(known.compute_capability), known.name.value_or(""),
                    to_string(known.first_driver), Cell()});
    for (const std::string& product : known.products) {
      std::string& line = rows.back().back().text;
      if (line.empty()) {
        line = product;
      } else if (line.size() + product.size() < kProductsWidth) {
        line += ", " + product;
      } else {
        line += ',';
        rows.push_back({Cell(), Cell(), Cell(), product});
      }
    }
  }
  say_table(rows);
  return Exit::done;
}

std::optional<Environment> default_environment(const Request& request) {
  if (request.environment.empty()) return find_environment();
  Environment environment{listed(request.environment) + ", the environment of this Python", {}};
  for (const std::string& prefix : request.environment) {
    for (const std::string& path : environment_paths(prefix)) environment.paths.push_back(path);
  }
  return environment;
}

Exit run_check(const Request& request) {
  Inputs inputs = request.inputs;
  CheckOptions options = request.check;
  options.probe = request.probe;
  options.all_missing_kernels = request.verbose;
  reclaim_machines(inputs.paths, options.machine_files);
  std::optional<Environment> environment;
  if (inputs.paths.empty() && !inputs.pid) {
    environment = default_environment(request);
    if (!environment)
      throw UsageError{"no virtual or conda environment is active, so give paths or --pid"};
    inputs.paths = environment->paths;
  }
  for (const std::string& list : request.require) add_requirements(list, options.policy);
  const bool is_local = options.gpus.empty() && options.machine_files.empty();
  if (request.json && request.markdown) throw UsageError{"give either --json or --markdown"};
  if (options.ask_driver && !(is_local && options.drivers.empty())) {
    throw UsageError{"--ask-driver asks this machine, so it takes no --gpu, --driver or --machine"};
  }

  CheckReport report = value_or_refuse(check(ProgressLine().watching(inputs), options));
  if (is_local && report.columns.empty()) {
    report.remarks.notes.emplace_back("Name a GPU with --gpu, or ask `cuprobe doctor` why.");
  }
  if (environment) {
    std::vector<std::string>& notes = report.remarks.notes;
    notes.insert(notes.begin(), "Checked " + environment->description + '.');
  }
  complain(report.remarks.errors);
  Form form = request.markdown ? Form::summary : Form::brief;
  if (request.verbose) form = Form::verbose;
  if (request.json) {
    write_json(std::cout, report);
  } else if (request.markdown) {
    say_markdown(view_of(report, options.policy, form), report.remarks.errors);
  } else {
    say_text(view_of(report, options.policy, form));
  }
  return static_cast<Exit>(report.conclusion);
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
  return run.require_native ? require_native(report) : Exit::done;
}

}  // namespace cuprobe::cli
