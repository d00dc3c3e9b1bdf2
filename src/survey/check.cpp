// The gate: from inputs and GPUs to one conclusion.
#include <algorithm>
#include <future>
#include <map>

#include <cuprobe/check.hpp>
#include <cuprobe/summary.hpp>

#include "platform/files.hpp"
#include "support/failure.hpp"
#include "support/lists.hpp"
#include "support/names.hpp"
#include "support/strings.hpp"
#include "survey/check_inventory.hpp"
#include "survey/compare.hpp"
#include "survey/environment/examine.hpp"
#include "survey/fleet.hpp"
#include "survey/judge.hpp"
#include "survey/missing_kernels.hpp"
#include "survey/parts.hpp"
#include "survey/read/inputs.hpp"
#include "survey/remarks.hpp"

namespace cuprobe {
namespace {

/// The worst that the check found, or with a baseline the worst that is new.
Concern worst_of(const CheckReport& report) {
  Concern worst = Concern::no_device_code;
  if (report.comparison) {
    for (const Regression& regression : report.comparison->regressions) {
      worst = std::max(worst, regression.undecided ? Concern::undecided : Concern::rejected);
    }
    return worst;
  }
  for (const CheckedFile& file : report.files) worst = std::max(worst, concern_of(file));
  if (any(report.findings, leaves_undecided)) worst = std::max(worst, Concern::undecided);
  const auto is_error = [](const Finding& finding) { return finding.severity == Severity::error; };
  return any(report.findings, is_error) ? Concern::rejected : worst;
}

Conclusion conclude(const CheckReport& report, const Fleet& fleet, bool gate_is_empty) {
  if (!report.remarks.errors.empty()) return Conclusion::bad_input;
  const Concern worst = worst_of(report);
  if (gate_is_empty || worst == Concern::rejected) return Conclusion::failed;
  if (worst == Concern::undecided || report.columns.empty() || fleet.has_unknown_gpu) {
    return Conclusion::undecided;
  }
  return Conclusion::passed;
}

/// Cubins that are kept as data count only where one of them loads.
bool found_code(const Inventory& inventory, const CheckReport& report) {
  if (report.columns.empty()) return any(inventory.binaries, has_device_code);
  return any(report.files,
             [](const CheckedFile& file) { return concern_of(file) != Concern::no_device_code; });
}

std::vector<TargetSize> total_sizes(const std::vector<Binary>& binaries) {
  std::map<Target, TargetSize> by_target;
  for (const Binary& binary : binaries) {
    for (const TargetSize& size : summarize(binary).sizes) {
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

void report_damaged_metadata(const std::vector<Manifest>& manifests, CheckReport& report) {
  for (const Manifest& manifest : manifests) {
    if (!manifest.damage) continue;
    report.findings.push_back(
        {"metadata_damaged", Severity::warning,
         "A package's metadata is damaged, so its files may be judged one by one.",
         cat(manifest.path, ": ", *manifest.damage), "Install or download that package again."});
  }
}

/// Such a file's verdict is "no device code", which by itself would hide them.
void note_unfit_data(const std::vector<Binary>& binaries, CheckReport& report) {
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < binaries.size() && !report.columns.empty(); ++i) {
    const CheckedFile& file = report.files[i];
    const bool is_unjudged = !file.package && concern_of(file) == Concern::no_device_code;
    if (is_unjudged && any(binaries[i].containers, is_embedded)) paths.push_back(file.path);
  }
  if (paths.empty()) return;
  report.remarks.notes.push_back(cat("The only code in ", first_few(paths),
                                     " is cubins that are kept as data, and none would load."));
}

void compare_with(const std::string& baseline, CheckReport& report) {
  auto comparison = guarded(baseline, [&] { return compare(read_saved_check(baseline), report); });
  if (comparison) {
    report.comparison = std::move(*comparison);
  } else {
    report.remarks.errors.push_back(comparison.error());
  }
}

/// Reads the inputs while a child process waits for `cuInit`.
Inventory read_while_probing(const Inputs& inputs, const CheckOptions& options, Fleet& fleet) {
  const std::vector<CudaVersion> drivers = drivers_of(options);
  auto probed = std::async([&] { return probe_isolated(options.probe); });
  Inventory inventory = read_inputs(inputs);
  add_machine(probed.get(), "This machine", drivers, fleet);
  return inventory;
}

void note_jit_settings(std::vector<std::string>& notes) {
  const JitSettings jit = jit_settings_from_environment();
  if (jit.forced_by) notes.push_back(*jit.forced_by + " is set, so cubins do not count.");
  if (jit.disabled_by) notes.push_back(*jit.disabled_by + " is set, so PTX does not count.");
}

bool is_for_this_machine(const CheckOptions& options) {
  return options.gpus.empty() && options.machine_files.empty();
}

CheckReport run_check(Inputs inputs, const CheckOptions& options) {
  // Standard input cannot be read a second time.
  if (options.all_missing_kernels && includes(inputs.paths, "-")) inputs.inspect.decode_all = true;
  const bool is_local = is_for_this_machine(options);
  if (options.ask_driver && !(is_local && options.drivers.empty())) {
    fail(ErrorCode::invalid_argument, "only this machine's own GPUs and driver can be asked");
  }
  Fleet fleet = is_local ? Fleet() : named_fleet(options);
  const Inventory inventory =
      is_local ? read_while_probing(inputs, options, fleet) : read_inputs(inputs);

  return check_inventory(inputs, inventory, index_packages(inputs, inventory), fleet, options);
}

}  // namespace

PackageIndex index_packages(const Inputs& inputs, const Inventory& inventory) {
  std::vector<std::string> paths = inputs.paths;
  remove_where(paths, [](const std::string& path) { return !is_folder(path); });
  if (inputs.pid || inputs.dependencies) {
    for (const Binary& binary : inventory.binaries) paths.push_back(binary.path);
  }
  PackageIndex index(inventory.manifests);
  index.add(manifests_above(paths));
  return index;
}

CheckReport check_inventory(const Inputs& inputs, const Inventory& inventory,
                            const PackageIndex& index, const Fleet& fleet,
                            const CheckOptions& options) {
  CheckReport report;
  report.columns = fleet.columns;
  Remarks& remarks = report.remarks = remarks_on(inventory);
  remarks.errors.insert(remarks.errors.begin(), fleet.errors.begin(), fleet.errors.end());
  remarks.notes.insert(remarks.notes.begin(), fleet.notes.begin(), fleet.notes.end());
  note_jit_settings(remarks.notes);

  judge_code(inventory, index, CompatLibraries(inventory), options, report);
  note_unfit_data(inventory.binaries, report);
  if (options.all_missing_kernels) name_every_missing_kernel(inventory.binaries, inputs, report);
  if (inputs.pid) sort_files_worst_first(report);
  report_damaged_metadata(inventory.manifests, report);
  Scene scene(inputs, inventory, index, report.columns, is_for_this_machine(options));
  examine_environment(scene, report);
  report.sizes = total_sizes(inventory.binaries);
  if (!options.baseline.empty()) compare_with(options.baseline, report);

  const bool gate_is_empty = (options.policy.require_native || options.policy.require_complete) &&
                             !found_code(inventory, report);
  if (gate_is_empty) {
    remarks.notes.emplace_back(
        "No input holds device code to judge, so the requirement is not met.");
  }
  report.conclusion = conclude(report, fleet, gate_is_empty);
  return report;
}

Result<CheckReport> check(const Inputs& inputs, const CheckOptions& options) {
  return guarded("", [&] { return run_check(inputs, options); });
}

Concern concern_of(const CheckedFile& file) {
  Concern worst = Concern::no_device_code;
  for (const FileOutcome& outcome : file.outcomes) {
    worst = std::max(worst, concern_of(outcome.assessment));
  }
  return worst;
}

const char* to_string(Conclusion conclusion) {
  return name_of(conclusion, "passed", "failed", "bad_input", "undecided");
}

}  // namespace cuprobe
