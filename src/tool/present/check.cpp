// check() and diagnose_inputs(): read everything, then judge, then word.
#include "tool/present/check.hpp"

#include <future>
#include <numeric>

#include <cuprobe/survey.hpp>

#include "tool/baseline/baseline.hpp"
#include "tool/inventory/inputs.hpp"

namespace cuprobe {
namespace {

std::vector<std::string> kernels_that_fail(const Binary& decoded, const Platform& platform) {
  std::set<std::string> missing;
  std::set<std::string> present;
  for (const UnitVerdict& unit : assess_units(decoded, platform).units) {
    if (!unit.container) continue;
    std::set<std::string>& names = unit.verdict == Verdict::fails ? missing : present;
    for (const Image& image : decoded.containers[*unit.container].images) {
      for (const Kernel& kernel : image.kernels) names.insert(kernel.mangled_name);
    }
  }
  std::vector<std::string> names;
  for (const std::string& name : missing) {
    // A template may be compiled into several units, of which one loads.
    if (present.count(name) == 0) names.push_back(demangle(name));
  }
  return names;
}

/// Where one of NVIDIA's libraries does, its thousands of kernels for other GPUs are not missed.
bool misses_kernels(const Binary& binary, const Column& column) {
  const Assessment assessment = assess(binary, column.platform);
  const NvidiaLibrary* nvidias = kernel_library(binary);
  return assessment.units.fails > 0 &&
         (nvidias == nullptr || (!assessment.passed && nvidias->use == LibraryUse::essential));
}

/// That takes every image's symbols, so the files concerned are read again unless they were
/// decoded.
void find_missing_kernels(const Survey& survey, const Inputs& inputs, Question& question) {
  const auto add = [&](std::size_t file, const Binary& decoded) {
    for (std::size_t i = 0; i < question.columns.size(); ++i) {
      if (!misses_kernels(decoded, question.columns[i])) continue;
      question.evidence[{file, i}].missing_kernels =
          kernels_that_fail(decoded, question.columns[i].platform);
    }
  };
  std::map<std::string, std::map<Location, std::size_t>> to_read;
  for (std::size_t i = 0; i < survey.code.size(); ++i) {
    const CodeFile& file = survey.code[i];
    if (inputs.inspect.decode_all) {
      add(i, file.binary);
    } else if (any(question.columns,
                   [&](const Column& column) { return misses_kernels(file.binary, column); })) {
      to_read[std::string(file.location.file_on_disk())][file.location] = i;
    }
  }
  for (const auto& [input, files] : to_read) {
    if (!is_regular_file(input) && !is_folder(input)) continue;
    for (const CodeFile& decoded :
         read_inputs({{input}, {}, {}, false, {true}, inputs.progress}).code) {
      if (const auto file = files.find(decoded.location); file != files.end())
        add(file->second, decoded.binary);
    }
  }
}

void ask_the_driver(const Survey& survey, const CheckOptions& options, Question& question,
                    std::vector<Error>& errors) {
  for (std::size_t file = 0; file < survey.code.size(); ++file) {
    const Binary& binary = survey.code[file].binary;
    for (std::size_t i = 0; i < question.columns.size() && has_device_code(binary); ++i) {
      auto answer = ask_driver(binary, *question.columns[i].device, options.policy, options.probe);
      if (answer) {
        question.evidence[{file, i}].confirmation =
            std::make_shared<Confirmation>(std::move(*answer));
      } else {
        errors.push_back(answer.error());
      }
    }
  }
}

/// The worst that the check found, or with a baseline the worst that is new.
Concern worst_in(const CheckReport& report) {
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

Conclusion conclusion_of(const CheckReport& report, const Fleet& fleet, bool gate_is_empty) {
  if (!report.remarks.errors.empty()) return Conclusion::bad_input;
  const Concern worst = worst_in(report);
  if (gate_is_empty || worst == Concern::rejected) return Conclusion::failed;
  if (worst == Concern::undecided || report.columns.empty() || fleet.has_unknown_gpu) {
    return Conclusion::undecided;
  }
  return Conclusion::passed;
}

/// Cubins that are kept as data count only where one of them loads.
bool found_code(const Survey& survey, const CheckReport& report) {
  if (report.columns.empty())
    return any(survey.code, [](const CodeFile& file) { return has_device_code(file.binary); });
  return any(report.files,
             [](const CheckedFile& file) { return concern_of(file) != Concern::no_device_code; });
}

std::vector<TargetSize> total_sizes(const std::vector<CodeFile>& code) {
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

std::vector<std::string> notes_on(const Survey& survey, const CheckReport& report) {
  std::vector<std::string> notes;
  const JitSettings jit = jit_settings_from_environment();
  if (jit.forced_by) notes.push_back(*jit.forced_by + " is set, so cubins do not count.");
  if (jit.disabled_by) notes.push_back(*jit.disabled_by + " is set, so PTX does not count.");
  // Such a file's verdict is "no device code", which by itself would hide them.
  std::vector<std::string> unfit;
  for (std::size_t i = 0; i < survey.code.size() && !report.columns.empty(); ++i) {
    const CheckedFile& file = report.files[i];
    const bool is_unjudged = !file.package && concern_of(file) == Concern::no_device_code;
    if (is_unjudged && any(survey.code[i].binary.containers, is_embedded))
      unfit.push_back(file.path);
  }
  if (!unfit.empty())
    notes.push_back(cat("The only code in ", first_few(unfit),
                        " is cubins that are kept as data, and none would load."));
  if (const auto& unread = survey.unread_folders; !unread.empty()) {
    notes.push_back(cat("The environment also imports from ", first_few(unread), ", which ",
                        unread.size() > 1 ? "were" : "was", " not read."));
  }
  for (std::string& note : notes_on_hosts(survey, report.columns)) notes.push_back(std::move(note));
  if (auto note = note_on_extensions(survey)) notes.push_back(std::move(*note));
  return notes;
}

/// A process's modules come in no order that means anything to a reader.
void sort_files_worst_first(CheckReport& report) {
  std::vector<std::size_t> order(report.files.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return concern_of(report.files[a]) > concern_of(report.files[b]);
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

/// Does `work` while a child process waits for `cuInit`. Without a thread, one follows the other.
template <class Probe, class Work>
auto while_probing(Probe probe, Work work) {
  std::future<decltype(probe())> probed = start_or_defer(probe);
  auto done = work();
  return std::pair(probed.get(), std::move(done));
}

CheckReport run_check(Inputs inputs, const CheckOptions& options) {
  // Standard input cannot be read a second time.
  if (options.all_missing_kernels && includes(inputs.paths, "-")) inputs.inspect.decode_all = true;
  const bool is_local = options.gpus.empty() && options.machine_files.empty();
  if (options.ask_driver && !(is_local && options.drivers.empty())) {
    fail(ErrorCode::invalid_argument, "only this machine's own GPUs and driver can be asked");
  }
  Fleet fleet = named_fleet(options);
  auto [machine, inventory] = while_probing(
      [&] { return is_local ? probe_isolated(options.probe) : Machine(); },
      [&] {
        return read_inputs(inputs, HostFiles::read,
                           is_local ? Destination::this_machine : Destination::another_machine);
      });
  if (is_local) add_machine(machine, "This machine", drivers_of(options), fleet);
  Remarks remarks = remarks_on(inventory);
  return check_survey(survey_of(std::move(inventory), inputs, is_local), std::move(remarks), inputs,
                      fleet, options);
}

bool is_host_file(const std::string& path) {
  return is_regular_file(path) && read_host_file(path).has_value();
}

void add_package(const CheckedPackage& package, const CheckReport& report,
                 std::vector<DetailedFinding>& findings) {
  for (const Explanation& explanation : package.explanations) {
    if (explanation.concern < Concern::jit) continue;
    std::vector<std::string> gpus;
    for (const std::size_t column : explanation.columns)
      gpus.push_back(report.columns[column].label);
    Finding finding{"package_needs_jit", *severity_of(explanation), " needs a PTX JIT on the ",
                    explanation.reason, fix_sentence(explanation.fix)};
    if (explanation.concern == Concern::undecided) {
      finding.id = "package_unknown";
      finding.cause = " may not run on the ";
    } else if (explanation.concern == Concern::rejected) {
      finding.id = "package_fails";
      finding.cause = " will not run on the ";
    }
    finding.cause =
        cat(package.package.name, ' ', package.package.version, finding.cause, join(gpus), '.');
    findings.push_back({std::move(finding), command_of(explanation), package.package});
  }
}

/// What the loader library's rules on a program need, for the files that belong to no package.
ProgramFacts program_facts(const Inputs& inputs, const DoctorOptions& options,
                           const CheckReport& report) {
  ProgramFacts program;
  for (const std::string& path : inputs.dependencies ? inputs.paths : Words()) {
    const auto dependencies = find_dependencies(path);
    if (dependencies && !program.own_libcuda)
      program.own_libcuda = own_libcuda(path, *dependencies, SystemSearch(options.root));
  }
  for (const CheckedFile& file : report.files) {
    // The driver's own code is for whichever GPUs it supports.
    if (file.package || is_driver_library(file.path)) continue;
    for (std::size_t i = 0; i < file.outcomes.size(); ++i) {
      program.checks.push_back({file.path, report.columns[i].label, file.outcomes[i].assessment});
    }
  }
  return program;
}

/// nvcc does not hold its version as plain text in every release, but the ptxas beside it does.
void add_nvcc(const Survey& survey, std::vector<DetailedFinding>& findings) {
  const auto nvcc = find_program(kIsWindows ? "nvcc.exe" : "nvcc");
  if (!nvcc || survey.packages.empty()) return;
  auto compiler = read_compiler(
      path_beside(real_path(*nvcc).value_or(*nvcc), kIsWindows ? "ptxas.exe" : "ptxas"));
  if (!compiler) compiler = read_compiler(*nvcc);
  Faults faults;
  if (compiler) check_nvcc(survey, *nvcc, compiler->release, faults);
  findings.insert(findings.end(), faults.begin(), faults.end());
}

/// `findings` are those beside the diagnosis's own.
DoctorReport doctor_report_of(Diagnosis diagnosis, std::vector<DetailedFinding> findings,
                              CheckReport check) {
  DoctorReport report;
  report.check = std::move(check);
  for (Finding& own : diagnosis.findings) report.findings.push_back({std::move(own)});
  report.findings.insert(report.findings.end(), findings.begin(), findings.end());
  std::stable_sort(report.findings.begin(), report.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
  diagnosis.findings.assign(report.findings.begin(), report.findings.end());
  report.diagnosis = std::move(diagnosis);
  return report;
}

DoctorReport run_doctor(Inputs inputs, DoctorOptions options, const ProbeOptions& probe_options) {
  if (!options.program.empty()) inputs.paths.push_back(std::exchange(options.program, ""));
  if (inputs.paths.empty() && !inputs.pid)
    return doctor_report_of(diagnose(options, probe_options), {}, {});
  if (!inputs.pid && std::all_of(inputs.paths.begin(), inputs.paths.end(), is_host_file))
    inputs.dependencies = true;
  auto [diagnosis, inventory] = while_probing(
      [&] { return diagnose(options, probe_options); },
      [&] { return read_inputs(inputs, HostFiles::read, Destination::this_machine); });
  Fleet fleet;
  add_machine(diagnosis.machine, "This machine", {}, fleet);
  diagnosis.errors = inventory.errors;
  const Words unread_compilers = compilers_of_unknown_version(inventory);
  const Survey survey = survey_of(std::move(inventory), inputs, true);
  CheckReport report = check_survey(survey, {}, inputs, fleet, {});

  std::vector<DetailedFinding> findings = findings_of(report);
  for (const CheckedPackage& package : report.packages) add_package(package, report, findings);
  ProgramFacts program = program_facts(inputs, options, report);
  if (inputs.dependencies) program.runtime_compilers = unread_compilers;
  check_program(program, real_path(diagnosis.machine.driver.path.value_or("")), diagnosis.findings);
  add_nvcc(survey, findings);
  if (findings.empty() && diagnosis.errors.empty() && has_no_tie_to_cuda(survey)) {
    findings.push_back(
        {{"no_cuda_in_program", Severity::warning,
          first_few(inputs.paths) + " has no CUDA in it, so by itself it will not use the GPU.",
          "it has no device code, names no CUDA library, and has no plug-in for CUDA near it",
          "Install a build of it for CUDA."}});
  }
  return doctor_report_of(std::move(diagnosis), std::move(findings), std::move(report));
}

}  // namespace

CheckReport check_survey(const Survey& survey, Remarks remarks, const Inputs& inputs,
                         const Fleet& fleet, const CheckOptions& options) {
  remarks.errors.insert(remarks.errors.begin(), fleet.errors.begin(), fleet.errors.end());
  remarks.notes.insert(remarks.notes.begin(), fleet.notes.begin(), fleet.notes.end());
  Question question{fleet.columns, options.policy, jit_cache_disabled_by()};
  if (options.ask_driver) ask_the_driver(survey, options, question, remarks.errors);
  if (options.all_missing_kernels) find_missing_kernels(survey, inputs, question);

  Verdicts verdicts = judge_code(survey, question);
  const Faults faults = find_faults(survey, fleet.columns);

  CheckReport report;
  report.columns = fleet.columns;
  for (const JudgedPackage& package : verdicts.packages)
    report.packages.push_back(explain(package, verdicts.files, question));
  report.files = std::move(verdicts.files);
  for (const Fault& fault : faults) {
    report.findings.push_back(fault);
    if (fault.subjects.empty() || (fault.severity != Severity::error && !leaves_undecided(fault)))
      continue;
    report.finding_subjects[fault.id].insert(fault.subjects.begin(), fault.subjects.end());
  }
  report.reserved = std::make_shared<std::vector<DetailedFinding>>(faults.begin(), faults.end());
  report.sizes = total_sizes(survey.code);
  for (std::string& note : notes_on(survey, report)) remarks.notes.push_back(std::move(note));
  if (inputs.pid) sort_files_worst_first(report);
  if (!options.baseline.empty()) {
    auto comparison = guarded(options.baseline,
                              [&] { return compare(read_saved_check(options.baseline), report); });
    if (comparison) report.comparison = std::move(*comparison);
    if (!comparison) remarks.errors.push_back(comparison.error());
  }
  const bool gate_is_empty = (options.policy.require_native || options.policy.require_complete) &&
                             !found_code(survey, report);
  if (gate_is_empty)
    remarks.notes.emplace_back(
        "No input holds device code to judge, so the requirement is not met.");
  report.remarks = std::move(remarks);
  report.conclusion = conclusion_of(report, fleet, gate_is_empty);
  const bool has_compiler =
      any(survey.files, [](const SurveyedFile& file) { return file.compiler; });
  const bool judged_nothing =
      !found_code(survey, report) && report.packages.empty() && !has_compiler;
  if (report.conclusion == Conclusion::passed && judged_nothing && !options.allow_no_code &&
      !report.comparison) {
    report.conclusion = Conclusion::undecided;
  }
  return report;
}

Result<CheckReport> check(const Inputs& inputs, const CheckOptions& options) {
  return guarded("", [&] { return run_check(inputs, options); });
}

std::vector<DetailedFinding> findings_of(const CheckReport& report) {
  using Details = std::vector<DetailedFinding>;
  const auto* details = static_cast<const Details*>(report.reserved.get());
  Details findings;
  // The caller may have changed the list.
  for (const Finding& finding : report.findings) {
    const auto is_same = [&](const Finding& other) {
      return other.cause == finding.cause && other.evidence == finding.evidence;
    };
    const DetailedFinding* detailed = details != nullptr ? find_first(*details, is_same) : nullptr;
    findings.push_back(detailed != nullptr
                           ? DetailedFinding{finding, detailed->command, detailed->package}
                           : DetailedFinding{finding});
  }
  return findings;
}

Result<DoctorReport> doctor_report(const Inputs& inputs, const DoctorOptions& options,
                                   const ProbeOptions& probe_options) {
  return guarded("", [&] { return run_doctor(inputs, options, probe_options); });
}

Result<Diagnosis> diagnose_inputs(const Inputs& inputs, const DoctorOptions& options,
                                  const ProbeOptions& probe_options) {
  return guarded("", [&] { return run_doctor(inputs, options, probe_options).diagnosis; });
}

const char* to_string(Conclusion conclusion) {
  return name_of(conclusion, "passed", "failed", "bad_input", "undecided");
}

}  // namespace cuprobe
