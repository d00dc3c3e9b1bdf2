// The words for device code that does not load, may not load, or needs a JIT.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/reasons.hpp"
#include "core/compat/remedy.hpp"
#include "core/compat/selection.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/names.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/package_verdict.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

constexpr const char* kHelpOnLimits =
    "Using that code gives \"no kernel image is available\". `cuprobe run` shows whether a program "
    "does.";

/// The flags for nvcc, and for the one build system that the file shows signs of.
std::string help_with_flags(const BuildFlags& flags, const SurveyedCode& file) {
  std::string text = cat("Add ", flags.nvcc, " to nvcc's flags");
  if (any(file.binary.needed, is_torch_library)) {
    return cat(text, ", or ", flags.torch, " to TORCH_CUDA_ARCH_LIST.");
  }
  return file.is_in_cmake_build ? cat(text, ", or ", flags.cmake, " to CMAKE_CUDA_ARCHITECTURES.")
                                : text + '.';
}

/// What the headline of a failure is made from.
struct CodeFailure {
  std::optional<Cause> cause;
  std::optional<CudaVersion> driver_needed;
  bool loads_in_part = false;
};

/// What follows the subject: " has no code for the H100".
std::string predicate_of(const CodeFailure& failure, const Telling& telling) {
  const ColumnList& columns = telling.diagnostic.columns;
  const Platform& platform = telling.situation.columns[columns[0]].platform;
  const std::string gpus = name_of_gpus(columns, telling.situation.columns);
  if (!failure.cause || !lies_with_driver(*failure.cause)) {
    return (failure.loads_in_part ? " has kernels that were not built for " : " has no code for ") +
           gpus;
  }
  if (failure.cause == Cause::jit_disabled) {
    return cat(" needs a JIT on ", gpus, ", which ",
               platform.jit.disabled_by.value_or("a variable"), " forbids");
  }
  if (failure.cause == Cause::gpu_dropped) {
    return cat(" needs a driver that still supports ", gpus, ", and the last one is ",
               driver_number(last_driver_for(platform.gpu).value_or(CudaVersion{}), platform.gpu));
  }
  return cat(" needs ",
             name_of_driver(failure.driver_needed.value_or(kUnlistedDriver), platform.gpu),
             " or later, and ", drivers_at_hand(columns, telling.situation));
}

/// "update to NVIDIA driver 595 or later". It suits the cause and all that follows from it. Empty
/// where no newer driver would help, or none is made for the GPU.
std::optional<std::string> driver_update_for(const PackageTrouble& problem, Capability gpu,
                                             const Telling& telling) {
  if (!problem.remedy.newer_driver) return std::nullopt;
  CudaVersion newest = *problem.remedy.newer_driver;
  std::string reason;
  for (const Diagnostic* follower : telling.cause.followers) {
    const auto* trouble = follower->as<PackageTrouble>();
    if (trouble == nullptr || follower->severity != Severity::error) continue;
    CudaVersion needed = trouble->remedy.newer_driver.value_or(newest);
    // NVIDIA's libraries work on any driver of their major version.
    if (telling.situation.relations.is_nvidia_library(follower->package)) needed.minor = 0;
    if (needed <= newest) continue;
    newest = needed;
    reason = cat(", as ", follower->package->name, " needs");
  }
  if (is_past_last_jetpack(gpu, newest)) return std::nullopt;
  return cat("update to ", name_of_driver(newest, gpu), " or later", reason,
             problem.remedy.compat_serves ? ", or on a data-centre GPU install cuda-compat" : "");
}

std::vector<std::string> names_of(const std::vector<std::size_t>& files, const Survey& survey) {
  return mapped(files, [&](std::size_t file) {
    return name_of_file(survey.code[file].location, survey.code[file], survey);
  });
}

std::string reason_for(std::size_t file, std::size_t column, const Telling& telling) {
  const Assessment& assessment = telling.verdicts.files[file].outcomes[column].assessment;
  return cat(names_of({file}, telling.survey)[0], ": ", assessment.reason, '.');
}

/// Of the files that fail as the first does, the one with the most code. Users know PyTorch's
/// libtorch_cuda.so, and none of its small modules.
std::size_t best_example_of(const std::vector<std::size_t>& files, std::size_t column,
                            const Telling& telling) {
  const auto cause_of = [&](std::size_t file) {
    return telling.verdicts.files[file].outcomes[column].cause;
  };
  const auto rank = [&](std::size_t file) {
    return std::pair(cause_of(file) == cause_of(files[0]),
                     telling.survey.code[file].binary.containers.size());
  };
  return *std::max_element(files.begin(), files.end(),
                           [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
}

/// The driver's update is a way out of its own, so it gets a line of its own.
void add_help(const PackageTrouble& problem, const Telling& telling, Message& message) {
  const Distribution& package = telling.package();
  const Capability gpu = telling.situation.columns[telling.diagnostic.columns[0]].platform.gpu;
  Remedy remedy = problem.remedy;
  remedy.newer_driver.reset();
  remedy.compat_serves = false;
  const bool is_own =
      package.is_users_own() && !telling.situation.relations.is_nvidia_library(&package);
  const std::optional<Fix> build =
      fix_for(is_own ? Audience::builder : Audience::installer, remedy);
  std::vector<std::string> ways;
  if (auto update = driver_update_for(problem, gpu, telling)) ways.push_back(std::move(*update));
  if (build && telling.advice.actions.empty()) ways.push_back(build->text);
  const bool has_advice = !telling.advice.actions.empty();
  for (std::size_t i = 0; i < ways.size(); ++i) {
    if (i == 0 && !has_advice) {
      message.help = as_sentence(ways[i]);
    } else {
      message.more_help.push_back(cat("Or ", ways[i], '.'));
    }
  }
  if (build && build->add && !has_advice) {
    const std::vector<std::size_t>& at_fault =
        problem.judged->outcomes[telling.diagnostic.columns[0]].at_fault;
    message.more_help.push_back(help_with_flags(
        *build->add,
        telling.survey.code[at_fault.empty() ? problem.judged->files[0] : at_fault[0]]));
  }
  if (is_jetson(gpu) && !is_own && telling.diagnostic.severity == Severity::error) {
    message.more_help.emplace_back(
        "Before CUDA 13, a Jetson needs builds that were made for its JetPack.");
  }
  if (ways.empty() && !has_advice) {
    message.help = "`cuprobe run` on such a GPU shows what really loads.";
  }
}

Message describe_failure(const PackageTrouble& problem, const Telling& telling) {
  const Distribution& package = telling.package();
  const Distribution& lead = *telling.situation.relations.answerable_for(&package);
  const std::size_t column = telling.diagnostic.columns[0];
  const PackageOutcome& outcome = problem.judged->outcomes[column];
  const bool is_drivers = outcome.cause && lies_with_driver(*outcome.cause);
  Message message;
  message.headline = subject_for(lead, telling.situation);
  if (&lead != &package && !is_drivers) {
    message.headline += cat(" needs ", package.title(), ", which");
  }
  if (outcome.verdict == PackageVerdict::unknown) {
    message.headline +=
        " may not run on " + name_of_gpus(telling.diagnostic.columns, telling.situation.columns);
  } else {
    const bool is_partial =
        loads_in_part(telling.verdicts.files[outcome.at_fault[0]].outcomes[column]);
    message.headline +=
        predicate_of({outcome.cause, problem.remedy.newer_driver, is_partial}, telling);
  }
  if (const char* doubt = explain(problem.judged->doubts[column])) {
    message.evidence.push_back(as_sentence(doubt));
  }
  if (lead.cuda) message.evidence.push_back(cat(lead.name, " is built for CUDA ", *lead.cuda, '.'));
  const std::size_t example = best_example_of(outcome.at_fault, column, telling);
  message.evidence.push_back(reason_for(example, column, telling));
  if (outcome.at_fault.size() > 1) {
    std::vector<std::size_t> others = outcome.at_fault;
    remove_where(others, [&](std::size_t file) { return file == example; });
    message.evidence.push_back(
        cat("The same goes for ", first_few(names_of(others, telling.survey), 2), '.'));
  }
  add_help(problem, telling, message);
  return message;
}

Message describe_limits(const PackageTrouble& problem, const Telling& telling) {
  const std::size_t column = telling.diagnostic.columns[0];
  std::vector<std::size_t> files = lost_files(*problem.judged, column, telling.verdicts);
  const bool is_whole = !files.empty();
  if (!is_whole) files = problem.judged->outcomes[column].unavailable;
  const std::vector<std::string> names = names_of(files, telling.survey);
  Message message =
      saying(cat(telling.package().title(), " runs on ",
                 name_of_gpus(telling.diagnostic.columns, telling.situation.columns),
                 is_whole ? " without " : " without part of ", short_path(names[0], telling.survey),
                 names.size() > 1 ? cat(" and ", count_of(names.size() - 1, "more file")) : ""),
             {reason_for(files[0], column, telling)}, kHelpOnLimits);
  if (telling.diagnostic.severity == Severity::error) {
    message.evidence.emplace_back("With --require complete, that does not pass.");
  }
  message.affects = names;
  return message;
}

/// One reason may need another fix for each GPU.
void add_help(std::size_t file, const Telling& telling, Message& message) {
  const auto fix_on = [&](std::size_t column) {
    return telling.verdicts.files[file].outcomes[column].assessment.fix;
  };
  std::vector<BuildFlags> each;
  for (const std::size_t column : telling.diagnostic.columns) {
    if (fix_on(column) && fix_on(column)->add) each.push_back(*fix_on(column)->add);
  }
  const BuildFlags flags = combine_flags(each);
  std::vector<std::string> texts;
  for (const std::size_t column : telling.diagnostic.columns) {
    const std::optional<Fix> fix = fix_on(column);
    // Another GPU's target may serve this one too.
    const bool is_served = fix && fix->add && !contains(flags.nvcc + ' ', fix->add->nvcc + ' ');
    if (fix && !is_served && !includes(texts, as_sentence(fix->text))) {
      texts.push_back(as_sentence(fix->text));
    }
  }
  if (!each.empty()) texts.push_back(help_with_flags(flags, telling.survey.code[file]));
  if (texts.empty()) {
    texts.emplace_back(
        telling.diagnostic.id == FindingId::program_limited
            ? kHelpOnLimits
            : "`cuprobe check --ask-driver` on such a GPU has the driver itself load the code.");
  }
  message.help = texts[0];
  message.more_help.assign(texts.begin() + 1, texts.end());
}

}  // namespace

const char* explain(PackageDoubt doubt) {
  switch (doubt) {
    case PackageDoubt::none: break;
    case PackageDoubt::nothing_loads:
      return "it keeps all of its kernels as data, and none of them is for this GPU";
    case PackageDoubt::may_need_no_kernels:
      return "its few kernels do not load, but it also calls CUDA without any";
    case PackageDoubt::may_call_older_module:
      return "the GPU is newer than all of its cubins, and it may call code that is for one older "
             "GPU alone";
  }
  return nullptr;
}

Message describe(const PackageTrouble& problem, const Telling& telling) {
  if (problem.topic == PackageTopic::failure) return describe_failure(problem, telling);
  if (problem.topic == PackageTopic::limits) return describe_limits(problem, telling);
  std::uint64_t ptx_bytes = 0;
  for (const std::size_t column : telling.diagnostic.columns) {
    ptx_bytes = std::max(ptx_bytes, problem.judged->outcomes[column].jit_ptx_bytes);
  }
  const bool has_cubins_too =
      has_own_cubins(*problem.judged, telling.diagnostic.columns[0], telling.verdicts);
  Message message =
      saying(cat(subject_for(telling.package(), telling.situation), " runs on ",
                 name_of_gpus(telling.diagnostic.columns, telling.situation.columns),
                 has_cubins_too ? ", in part through a JIT" : " through a JIT"),
             {cat("Its first use is slow, with ",
                  jit_cost(ptx_bytes, telling.situation.question.cache_disabled_by), '.')},
             "");
  if (telling.diagnostic.severity == Severity::error) {
    message.evidence.emplace_back("With --require native, that does not pass.");
  }
  add_help(problem, telling, message);
  return message;
}

Message describe(const FileTrouble& problem, const Telling& telling) {
  const Diagnostic& diagnostic = telling.diagnostic;
  const std::size_t file = problem.files[0];
  const FileOutcome& outcome = telling.verdicts.files[file].outcomes[diagnostic.columns[0]];
  const std::string gpus = name_of_gpus(diagnostic.columns, telling.situation.columns);
  Message message;
  message.headline = short_path(telling.survey.code[file].binary.path, telling.survey);
  const bool is_named_in_full = message.headline == names_of({file}, telling.survey)[0];
  std::optional<CudaVersion> driver;
  for (const std::size_t column : diagnostic.columns) {
    driver =
        std::max(driver, telling.verdicts.files[file].outcomes[column].assessment.oldest_driver);
  }
  switch (diagnostic.id) {
    case FindingId::program_fails:
      message.headline += predicate_of({outcome.cause, driver, loads_in_part(outcome)}, telling);
      break;
    case FindingId::program_unknown: message.headline += " may not run on " + gpus; break;
    case FindingId::program_needs_jit:
      message.headline += cat(" runs on ", gpus, " through a JIT");
      break;
    default:
      message.headline += cat(" runs on ", gpus, ", but some of its kernels are for other GPUs");
  }
  message.evidence.push_back(is_named_in_full ? as_sentence(outcome.assessment.reason)
                                              : reason_for(file, diagnostic.columns[0], telling));
  message.affects = names_of({problem.files.begin() + 1, problem.files.end()}, telling.survey);
  if (!message.affects.empty()) {
    message.evidence.push_back(cat("The same goes for ", first_few(message.affects, 3), '.'));
  }
  if (diagnostic.severity == Severity::error && diagnostic.id != FindingId::program_fails) {
    message.evidence.emplace_back("With --require, that does not pass.");
  }
  add_help(file, telling, message);
  return message;
}

Message describe(const DriverOlderThanRuntime& problem, const Telling& telling) {
  const Columns& columns = telling.situation.columns;
  const Capability any_desktop_gpu{9, 0};
  const Capability gpu = columns.empty() ? any_desktop_gpu : columns[0].platform.gpu;
  const std::string driver = name_of_driver({problem.runtime_major, 0}, gpu);
  const Distribution* package =
      telling.situation.relations.answerable_for(telling.diagnostic.package);
  Message message = saying(
      cat(package != nullptr ? subject_for(*package, telling.situation)
                             : std::string(file_name(problem.runtime)),
          " needs ", driver, " or later, and the run had ", driver_number(problem.driver, gpu)),
      {cat(shown_path(problem.runtime, telling.survey), " is for CUDA ", problem.runtime_major,
           ", and the driver for ", problem.driver, ", so the runtime gives error 35.")},
      cat("Install a build for CUDA ", problem.driver.major, '.'));
  if (!is_past_last_jetpack(gpu, {problem.runtime_major, 0})) {
    message.more_help = {cat("Or update to ", driver, " or later.")};
  }
  return message;
}

}  // namespace cuprobe
