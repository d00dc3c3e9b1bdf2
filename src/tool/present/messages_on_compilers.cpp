// The words for compilers that do not suit the GPU, the driver or their user.
#include <string>

#include "core/base/text.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/triton.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/names.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

using Trouble = CompilerMismatch::Trouble;

/// "the NVRTC 12.8.93 of torch 2.8.0".
std::string name_of_compiler(const CompilerUse& use, const Situation& situation) {
  const Compiler& compiler = use.compiler();
  const std::string name =
      cat(compiler.kind == Compiler::Kind::unnamed ? "CUDA compiler" : to_string(compiler.kind),
          ' ', compiler.release, '.', compiler.build);
  const SurveyedFile* user = use.in_triton != nullptr ? use.in_triton : use.ptx_user;
  if (user == nullptr) user = use.file;
  const bool is_by_itself =
      user == use.file && !compiler.is_static && use.in_triton == nullptr &&
      (user->owner == nullptr ||
       situation.relations.is_nvidia_library(situation.relations.answerable_for(user->owner)));
  return is_by_itself ? name : cat("the ", name, " of ", subject_for(*user, situation));
}

std::string toolkit_for(const CompilerMismatch& problem) {
  if (problem.trouble == Trouble::gpu_is_newer) return cat("CUDA ", problem.wanted, " or later");
  const bool is_upper_bound =
      problem.trouble == Trouble::triton_refuses_it ||
      (problem.trouble == Trouble::driver_is_older && problem.use.writes_ptx());
  return is_upper_bound ? cat("CUDA ", problem.wanted, " or earlier")
                        : cat("CUDA ", problem.wanted.major);
}

std::string help_for_compiler(const CompilerMismatch& problem) {
  const CompilerUse& use = problem.use;
  if (use.compiler().is_static) return cat("Use a build of it for ", toolkit_for(problem), '.');
  if (use.in_triton == nullptr) {
    return cat("Use the ", use.compiler().kind, " of ", toolkit_for(problem),
               ", with builds of its users for that CUDA.");
  }
  const TritonSeries series = triton_series(use.triton_release());
  const bool takes_none_that_would_do =
      !series.gains_from_newer_ptxas || problem.wanted > series.last_ptxas.value_or(problem.wanted);
  if (problem.trouble == Trouble::gpu_is_newer && takes_none_that_would_do) {
    return "Upgrade Triton, with the PyTorch that pins it. No other ptxas is known to mend this "
           "release.";
  }
  return cat("Give Triton the ptxas of ", toolkit_for(problem), ", through ",
             use.in_triton->triton->variable, '.');
}

std::string consequence_of(const CompilerMismatch& problem, const Diagnostic& diagnostic) {
  if (diagnostic.is_optional) return "No package here is known to use it.";
  if (problem.use.in_triton != nullptr) {
    return "No Triton kernel will run, and torch.compile makes those.";
  }
  if (problem.use.ptx_user == nullptr) return "Kernels that are compiled at run time may fail.";
  return problem.trouble == Trouble::driver_is_older
             ? "It takes only PTX from that compiler, so its kernels will fail with error 222."
             : "It has no other way to make its kernels.";
}

}  // namespace

Message describe(const CompilerMismatch& problem, const Telling& telling) {
  const Situation& situation = telling.situation;
  const ColumnList& columns = telling.diagnostic.columns;
  const SurveyedFile& file = *problem.use.file;
  Message message = saying(name_of_compiler(problem.use, situation),
                           {consequence_of(problem, telling.diagnostic),
                            cat("The compiler is ", name_of_file(file, telling.survey),
                                file.owner != nullptr ? " of " + file.owner->title() : "", '.')},
                           help_for_compiler(problem));
  const std::string driver =
      name_of_driver(problem.use.driver_needed(), situation.columns[columns[0]].platform.gpu);
  switch (problem.trouble) {
    case Trouble::gpu_is_newer:
      message.headline += " does not know " + name_of_gpus(columns, situation.columns);
      break;
    case Trouble::gpu_was_dropped:
      message.headline += " no longer knows " + name_of_gpus(columns, situation.columns);
      break;
    case Trouble::triton_refuses_it: message.headline += " is too new for it"; break;
    case Trouble::driver_is_older:
      message.headline +=
          cat(" needs ", driver, " or later, and ", drivers_at_hand(columns, situation));
      message.more_help.push_back(cat("Or update to ", driver, " or later."));
  }
  return message;
}

Message describe(const NvccMismatch& problem, const Telling& telling) {
  return saying(cat("the nvcc on the PATH is of CUDA ", problem.release, ", and ",
                    telling.package().title(), " is built for CUDA ", problem.framework_major),
                {cat("Extensions that ", problem.path, " builds will not fit it.")},
                cat("To build extensions, put a CUDA ", problem.framework_major,
                    " toolkit on the PATH, and in CUDA_HOME."));
}

Message describe(const CompilesAtRunTime& problem, const Telling& /*telling*/) {
  return saying("the program can compile kernels at run time, and no file shows those",
                {cat("It needs ", join(problem.compilers, " and "), '.')},
                "Check that the compiler's version knows these GPUs.");
}

}  // namespace cuprobe
