// How to get a run-time compiler that suits the GPU and the driver.
#include <optional>
#include <string>

#include <cuprobe/package.hpp>

#include "core/base/text.hpp"
#include "tool/advice/actions.hpp"
#include "tool/advice/advice.hpp"
#include "tool/advice/bounds.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/triton.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

using Trouble = CompilerMismatch::Trouble;

Advice advise_on_triton(const CompilerMismatch& problem, const Situation& situation) {
  const SurveyedFile& own = *problem.use.in_triton;
  const std::string& variable = own.triton->variable;
  if (problem.trouble == Trouble::triton_refuses_it) {
    return {own.environment, {SetVariable{variable, std::nullopt}}};
  }
  if (problem.trouble != Trouble::gpu_is_newer || problem.wanted > kLastPtxasOfCuda12 ||
      own.owner == nullptr || !triton_series(problem.use.triton_release()).gains_from_newer_ptxas) {
    return {};
  }
  const auto wheel =
      within_constraints(std::string(kPtxasWheel), cat("==", kLastPtxasOfCuda12, ".*"),
                         cat(kLastPtxasOfCuda12, ".99"), own.environment, situation);
  if (!wheel) return {};
  return {own.environment,
          {Install{{*wheel}}, SetVariable{variable, cat(own.owner->real_root, kPtxasInWheel)}}};
}

}  // namespace

Advice advise_on(const CompilerMismatch& problem, const Situation& situation) {
  if (problem.use.in_triton != nullptr) return advise_on_triton(problem, situation);
  const Compiler& compiler = problem.use.compiler();
  const Distribution* wheel = problem.use.file->owner;
  if (compiler.is_static || wheel == nullptr || wheel->kind != PackageKind::python ||
      !is_toolkit_wheel(wheel->normal_name) || problem.wanted.major != compiler.release.major) {
    return {};
  }
  // From CUDA 13 on, a wheel's name does not keep it to one major version.
  const std::string bound = problem.trouble == Trouble::gpu_is_newer
                                ? cat(">=", problem.wanted, ",<", problem.wanted.major + 1)
                                : cat("==", problem.wanted, ".*");
  const auto wanted = within_constraints(wheel->normal_name, bound, cat(problem.wanted, ".99"),
                                         wheel->environment, situation);
  return wanted ? Advice{wheel->environment, {Install{{*wanted}}}} : Advice();
}

}  // namespace cuprobe
