// The words for problems of a machine, of a container image, and of there being nothing to judge.
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include <cuprobe/doctor.hpp>
#include <cuprobe/version.hpp>

#include "core/base/text.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/names.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/container_runtime.hpp"
#include "tool/rules/diagnostic.hpp"

namespace cuprobe {
namespace {

std::string name_of_image(const ContainerImage& image, const Survey& survey) {
  return image.name.empty() ? short_path(image.path(), survey) : image.name;
}

std::string gpus_of(const Telling& telling) {
  return name_of_gpus(telling.diagnostic.columns, telling.situation.columns);
}

Capability first_gpu_of(const Telling& telling) {
  return telling.situation.columns[telling.diagnostic.columns[0]].platform.gpu;
}

}  // namespace

Message describe(const MachineFault& problem, const Telling& telling) {
  const Finding& finding = problem.finding;
  // Its first sentence is the headline, and any other is evidence.
  const std::size_t end = std::min(finding.cause.find(". "), finding.cause.size() - 1);
  Message message = saying(finding.cause.substr(0, end), {}, finding.fix);
  if (end + 2 < finding.cause.size()) message.evidence.push_back(finding.cause.substr(end + 2));
  message.evidence.push_back(finding.evidence);
  if (!telling.cause.followers.empty()) {
    message.more_help.emplace_back("Or check for another machine, with --gpu.");
  }
  return message;
}

Message describe(const DeviceNumberPastMask& problem, const Telling& /*telling*/) {
  return saying(
      cat("the program asked for GPU ", problem.number,
          ", and CUDA_VISIBLE_DEVICES leaves it none of that number"),
      {cat("cuDeviceGet gave error 101, with CUDA_VISIBLE_DEVICES=", shell_word(problem.mask), '.'),
       "CUDA numbers the GPUs in that list from 0, whatever their numbers on the machine are."},
      "Have the program count from 0. A scheduler sets the variable to the job's own GPUs, so "
      "leave it as it is.");
}

Message describe(const NoGpu& /*problem*/, const Telling& telling) {
  return saying(
      telling.situation.columns.empty() ? "there is no GPU to check against"
                                        : "not every GPU is known",
      {"No verdict can be given for a GPU that is not known."},
      "Name a GPU with --gpu, or ask `cuprobe doctor` on that machine why it shows none.");
}

Message describe(const NoDeviceCode& problem, const Telling& telling) {
  Message message = saying(
      "there is no device code to judge", {"No input holds a CUDA kernel or a CUDA compiler."},
      telling.survey.environments.empty()
          ? "Check that the build compiled its CUDA sources, and that the path is right."
          : "Check that this is the environment in which your GPU packages are installed.");
  if (!problem.unfit_data.empty()) {
    for (const SurveyedCode* file : problem.unfit_data) {
      message.affects.push_back(shown_path(file->binary.path, telling.survey));
    }
    message.headline += " for " + gpus_of(telling);
    message.evidence = {cat("The only code in ", first_few(message.affects),
                            " is cubins that are kept as data, and none would load.")};
  }
  if (telling.diagnostic.severity == Severity::error) {
    message.evidence.emplace_back("With --require, that does not pass.");
  } else {
    message.more_help.emplace_back("If these inputs are meant to have none, pass --allow-no-code.");
  }
  return message;
}

Message describe(const InputNotRead& problem, const Telling& telling) {
  return saying(cat("Python imports from ", short_path(problem.unread.path, telling.survey),
                    ", which was not read to its end"),
                {cat(shown_path(problem.unread.path, telling.survey), " holds more than ",
                     problem.unread.limit_files, " files.")},
                "Give that folder as a path too, or leave it out with --exclude.");
}

Message describe(const ComputeProhibited& /*problem*/, const Telling& telling) {
  return saying(gpus_of(telling) + " is set to refuse all compute work",
                {"Its compute mode is `prohibited`."},
                "Run `sudo nvidia-smi --compute-mode=DEFAULT` on its machine.");
}

Message describe(const JitCompilerMissing& /*problem*/, const Telling& telling) {
  return saying(
      cat("the code needs a JIT on ", gpus_of(telling), ", and this driver has no PTX compiler"),
      {"libnvidia-ptxjitcompiler.so.1 was not found, so loading the code gives error 221."},
      "Install it from the same driver release, or mount it into the container.");
}

Message describe(const ImageNeedsNewerDriver& problem, const Telling& telling) {
  const ImageRequirement& requirement = problem.requirement;
  // NVIDIA's images follow the first clause with dozens for forward compatibility.
  std::string_view first = requirement.clauses[0];
  const auto wanted = consume(first, "cuda>=") ? consume_version<CudaVersion>(first) : std::nullopt;
  const std::size_t others = requirement.clauses.size() - 1;
  Message message = saying(
      cat(name_of_image(*problem.image, telling.survey), " needs ",
          wanted ? name_of_driver(*wanted, first_gpu_of(telling)) + " or later" : "another driver",
          " to start, and ", drivers_at_hand(telling.diagnostic.columns, telling.situation)),
      {cat("The image has ", requirement.variable, '=', requirement.clauses[0],
           others > 0 ? cat(" or ", count_of(others, "other clause")) : "",
           ". The container runtime checks that, unless it is in CDI mode.")},
      wanted ? cat("Update to ", name_of_driver(*wanted, first_gpu_of(telling)), " or later.")
             : "Use a driver that meets it.");
  message.more_help = {
      "Or use an image for an older CUDA. `docker run -e NVIDIA_DISABLE_REQUIRE=1` skips the "
      "test."};
  return message;
}

Message describe(const ImageUsesCompat& problem, const Telling& telling) {
  const CompatLibrary& library = *problem.library;
  const std::string evidence =
      cat("That libcuda is ", shown_path(library.file->location.text(), telling.survey),
          ", for CUDA ", library.version, '.');
  switch (problem.outcome) {
    case ImageUsesCompat::Outcome::serves:
      return saying(
          cat("on ", gpus_of(telling),
              " the image gets its own libcuda, so its code is judged for CUDA ", library.version),
          {evidence}, "Nothing needs doing if the host has a recent NVIDIA Container Toolkit.");
    case ImageUsesCompat::Outcome::refuses_gpu:
      return saying(cat("the image gets its own libcuda, which is likely to refuse ",
                        gpus_of(telling), " with error 804"),
                    {evidence},
                    cat("Update to ", name_of_driver(library.version, first_gpu_of(telling)),
                        " or later, or add `RUN rm -r /usr/local/cuda/compat`."));
    case ImageUsesCompat::Outcome::older_than_driver: break;
  }
  return saying(cat("the image's own libcuda is likely to give error 803, since ",
                    drivers_at_hand(telling.diagnostic.columns, telling.situation)),
                {evidence}, "Take its folder out of the image's LD_LIBRARY_PATH.");
}

Message describe(const ImageForOtherProcessor& problem, const Telling& telling) {
  const ContainerImage& image = *problem.image;
  return saying(cat(name_of_image(image, telling.survey), " is for ", image.architecture,
                    ", and the host of ", gpus_of(telling), " is ", problem.host_processor),
                {cat("The image's platform is ", image.platform(), '.')},
                cat("Pull or build it with `--platform linux/", problem.host_processor, "`."));
}

}  // namespace cuprobe
