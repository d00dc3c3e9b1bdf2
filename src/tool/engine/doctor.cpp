// diagnose_inputs(): what is wrong with this machine, and with the inputs on it.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/doctor/facts.hpp"
#include "core/doctor/findings.hpp"
#include "core/doctor/rules.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/engine/engine.hpp"
#include "tool/engine/steps.hpp"
#include "tool/facts/fleet.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/inventory/fleet.hpp"
#include "tool/inventory/host_file.hpp"
#include "tool/inventory/inputs.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/programs.hpp"
#include "tool/inventory/survey.hpp"
#include "tool/present/notes.hpp"
#include "tool/present/page.hpp"
#include "tool/present/pages.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

bool are_programs(const Inputs& inputs) {
  const auto is_program = [](const std::string& path) {
    return is_regular_file(path) && read_host_file(path).has_value();
  };
  return !inputs.paths.empty() && std::all_of(inputs.paths.begin(), inputs.paths.end(), is_program);
}

/// The machine's own findings cover the first three, and the driver's code is for whichever GPUs it
/// supports.
bool is_only_for_check(const Diagnostic& diagnostic, const Survey& survey) {
  const auto* trouble = diagnostic.as<FileTrouble>();
  const auto is_drivers = [&](std::size_t file) {
    return is_driver_library(survey.code[file].binary.path);
  };
  return diagnostic.is_any_of<NoGpu, NoDeviceCode, ComputeProhibited>() ||
         (trouble != nullptr &&
          std::all_of(trouble->files.begin(), trouble->files.end(), is_drivers));
}

/// That some code is for other GPUs is nothing to mend.
bool needs_attention(const Diagnostic& diagnostic) {
  return diagnostic.id != FindingId::package_limited && diagnostic.id != FindingId::program_limited;
}

std::optional<Diagnostic> check_own_libcuda(const Inputs& inputs, const DoctorOptions& options,
                                            const Driver& probed) {
  for (const std::string& path : inputs.paths) {
    const std::optional<LibcudaCopy> own = own_libcuda(path, SystemSearch(options.root));
    if (!own || real_path(own->file.path) == real_path(probed.path.value_or(""))) continue;
    if (own->file.kind == LibcudaFile::Kind::stub) {
      return Diagnostic{FindingId::program_loads_stub, Severity::error,
                        ProgramLoadsOwnLibcuda{*own}};
    }
    return Diagnostic{FindingId::program_loads_other_libcuda, Severity::warning,
                      ProgramLoadsOwnLibcuda{*own}};
  }
  return std::nullopt;
}

}  // namespace

Answer<Diagnosis> answer_doctor(Inputs inputs, const DoctorOptions& options,
                                const ProbeOptions& probe_options,
                                const PageOptions& page_options) {
  const bool has_inputs = !inputs.paths.empty() || inputs.pid;
  const bool is_for_programs = are_programs(inputs);
  inputs.dependencies |= is_for_programs;

  // Read.
  auto [diagnosis, inventory] = while_probing(
      [&] { return diagnose(options, probe_options); },
      [&] { return has_inputs ? read_inputs(inputs, Destination::this_machine) : Inventory(); });
  diagnosis.errors = inventory.errors;
  const std::vector<std::string> unread_compilers = compilers_of_unknown_version(inventory);
  const Survey survey = survey_of(std::move(inventory), inputs, Destination::this_machine);
  Fleet fleet;
  add_machine(diagnosis.machine, {}, {}, fleet);
  Question question = question_for(fleet);
  question.lacks_jit_compiler = lacks_jit_compiler(diagnosis.findings);

  // Judge.
  const Situation situation(survey, question);
  Judgement judgement = judge(situation);
  Diagnostics& diagnostics = judgement.diagnostics;
  remove_where(diagnostics,
               [&](const Diagnostic& each) { return is_only_for_check(each, survey); });
  if (diagnostics.empty() && diagnosis.errors.empty() && has_no_tie_to_cuda(survey)) {
    diagnostics.push_back(
        {FindingId::no_cuda_in_program, Severity::warning, NoCudaInProgram{inputs.paths}});
  }
  if (is_for_programs) {
    if (auto own = check_own_libcuda(inputs, options, diagnosis.machine.driver)) {
      diagnostics.push_back(std::move(*own));
    }
    if (!unread_compilers.empty()) {
      diagnostics.push_back({FindingId::program_compiles_at_run_time, Severity::note,
                             CompilesAtRunTime{unread_compilers}});
    }
  }
  if (const auto nvcc = survey.packages.empty() ? std::nullopt : find_nvcc()) {
    add_all(check_nvcc(survey, nvcc->path, nvcc->release), diagnostics);
  }
  for (Finding& own : diagnosis.findings) diagnostics.push_back(diagnostic_of(std::move(own)));
  sort_by_weight(diagnostics);

  // Word.
  const Outcome outcome{situation, judgement, inputs, page_options};
  diagnosis.findings = findings_of(outcome, needs_attention);
  diagnosis.passed = diagnosis.usable && !has_error(diagnosis.findings);
  Page page = doctor_page(outcome, diagnosis,
                          has_inputs ? notes_on(situation) : std::vector<std::string>());
  diagnosis.causes = to_findings(page.causes);
  return {std::move(diagnosis), std::move(page)};
}

Result<Diagnosis> diagnose_inputs(const Inputs& inputs, const DoctorOptions& options,
                                  const ProbeOptions& probe_options) {
  return guarded("", [&] { return answer_doctor(inputs, options, probe_options, {}).report; });
}

}  // namespace cuprobe
