// What a pass rests on: a GPU that accepts work, code to judge, and inputs that were read whole.
#include <algorithm>
#include <optional>
#include <utility>

#include <cuprobe/check.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/binary/summary.hpp"
#include "core/compat/assess.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/facts/survey.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// Cubins that a lone file keeps as data count only where one of them loads.
bool has_code_on(std::size_t column, const Verdicts& verdicts) {
  return !verdicts.packages.empty() || any(verdicts.files, [&](const CheckedFile& file) {
    return file.outcomes[column].assessment.verdict != Verdict::no_device_code;
  });
}

std::optional<Diagnostic> check_for_code(const Situation& situation, const Verdicts& verdicts) {
  const Survey& survey = situation.survey;
  const Policy& policy = situation.question.policy;
  const bool is_required = policy.require_native || policy.require_complete;
  const bool has_compiler =
      any(survey.files, [](const SurveyedFile& file) { return file.is_input && file.compiler; });
  if (!is_required && (has_compiler || situation.question.allow_no_code)) return std::nullopt;

  NoDeviceCode problem;
  for (const SurveyedCode& file : survey.code) {
    if (has_device_code(file.binary)) problem.unfit_data.push_back(&file);
  }
  ColumnList columns;
  for (std::size_t column = 0; column < situation.columns.size(); ++column) {
    if (!has_code_on(column, verdicts)) columns.push_back(column);
  }
  if (columns.empty() && !problem.unfit_data.empty()) return std::nullopt;
  return Diagnostic{FindingId::no_device_code, is_required ? Severity::error : Severity::warning,
                    std::move(problem), nullptr, columns};
}

ColumnList columns_that_need_a_jit(const Situation& situation, const Verdicts& verdicts) {
  ColumnList columns;
  for (std::size_t column = 0; column < situation.columns.size(); ++column) {
    const auto package_needs_it = [&](const JudgedPackage& judged) {
      return judged.outcomes[column].concern == Concern::jit &&
             !has_own_cubins(judged, column, verdicts) &&
             !situation.relations.is_nvidia_library(judged.package);
    };
    const auto file_needs_it = [&](const CheckedFile& file) {
      return !file.package && concern_of(file.outcomes[column].assessment) == Concern::jit;
    };
    if (any(verdicts.packages, package_needs_it) || any(verdicts.files, file_needs_it)) {
      columns.push_back(column);
    }
  }
  return columns;
}

}  // namespace

Diagnostics check_premises(const Situation& situation, const Verdicts& verdicts) {
  Diagnostics found;
  const auto add_error = [&](FindingId id, Problem problem, const ColumnList& columns) {
    if (!columns.empty()) {
      found.push_back({id, Severity::error, std::move(problem), nullptr, columns});
    }
  };
  if (situation.columns.empty() || situation.question.has_unknown_gpu) {
    found.push_back({FindingId::no_gpu, Severity::warning, NoGpu{}});
  }
  add_error(FindingId::compute_prohibited, ComputeProhibited{},
            situation.columns_where([](const Column& column) {
              return column.device && column.device->compute_mode == ComputeMode::prohibited;
            }));
  if (situation.question.lacks_jit_compiler) {
    add_error(FindingId::jit_compiler_missing, JitCompilerMissing{},
              columns_that_need_a_jit(situation, verdicts));
  }
  if (auto no_code = check_for_code(situation, verdicts)) found.push_back(std::move(*no_code));
  for (const Unread& unread : situation.survey.unread) {
    found.push_back({FindingId::input_not_read, Severity::warning, InputNotRead{unread}});
  }
  return found;
}

std::optional<CudaVersion> oldest_driver_for(std::size_t column, const Situation& situation,
                                             const Verdicts& verdicts) {
  std::optional<CudaVersion> oldest;
  for (const JudgedPackage& judged : verdicts.packages) {
    const PackageOutcome& outcome = judged.outcomes[column];
    if (situation.relations.is_unused(judged.package)) continue;
    if (!outcome.oldest_driver && !outcome.passed) return std::nullopt;
    oldest = std::max(oldest, outcome.oldest_driver);
  }
  for (const CheckedFile& file : verdicts.files) {
    const Assessment& assessment = file.outcomes[column].assessment;
    if (file.package || assessment.verdict == Verdict::no_device_code) continue;
    if (!assessment.oldest_driver) return std::nullopt;
    oldest = std::max(oldest, assessment.oldest_driver);
  }
  const CudaVersion for_gpu = earliest_driver_for(situation.columns[column].platform.gpu);
  for (const SurveyedFile& file : situation.survey.files) {
    if (!file.compiler || !file.is_input || situation.relations.is_unused(file.owner)) continue;
    const int major = situation.columns[column].platform.gpu.major;
    if (file.triton && (major < file.triton->first_major || major > file.triton->last_major)) {
      continue;
    }
    oldest =
        std::max({oldest.value_or(for_gpu), for_gpu, CudaVersion{file.compiler->release.major, 0}});
  }
  return oldest;
}

}  // namespace cuprobe
