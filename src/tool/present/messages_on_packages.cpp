// The words for packages that are the wrong build, or whose installation is damaged.
#include <string>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/names.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/diagnostic.hpp"

namespace cuprobe {
namespace {

std::string help_for_cpu_build(const CpuBuild& build, const Telling& telling) {
  const Distribution* package = telling.diagnostic.package;
  const SurveyedFile* own = package != nullptr ? telling.survey.file_of(*package) : nullptr;
  if (own != nullptr && own->is_windows && build.needs_wsl) {
    return "It has no current build for CUDA on Windows, so use it in WSL 2.";
  }
  if (package != nullptr && package->kind == PackageKind::conda) {
    return "Install its build for CUDA from conda-forge.";
  }
  const std::string gpu_package = join(split(build.gpu_package, '%'), "12");
  const auto is_jetsons = [](const Column& column) { return is_jetson(column.platform.gpu); };
  switch (build.route) {
    case GpuRoute::torch_index:
      return any(telling.situation.columns, is_jetsons)
                 ? "Install the build of PyTorch for this Jetson's JetPack."
                 : "Install a build for CUDA from PyTorch's own index.";
    case GpuRoute::add_plugin:
      return cat("Install its plug-in for CUDA, as ", gpu_package, " does.");
    case GpuRoute::replace:
      return cat("For the GPU, install ", gpu_package, " in its place, and check again.");
    case GpuRoute::own_index:
      return cat("Install ", gpu_package, " in its place, from its makers' index for your CUDA.");
    case GpuRoute::from_source: break;
  }
  return cat("Build it from source, with a CUDA toolkit and ", build.build_setting, '.');
}

}  // namespace

Message describe(const BuiltForOtherFramework& problem, const Telling& telling) {
  using Sign = BuiltForOtherFramework::Sign;
  const Distribution* package = telling.diagnostic.package;
  const std::string who = package != nullptr ? subject_for(*package, telling.situation)
                                             : subject_for(*problem.files[0], telling.situation);
  const std::string installed =
      problem.framework != nullptr ? problem.framework->title() : "the one that was loaded";
  const bool is_users_own = package == nullptr || package->is_editable;
  Message message = saying(
      cat(telling.diagnostic.is_optional ? "an optional part of " : "", who, " was built for ",
          problem.pin.empty() ? "another PyTorch" : "torch " + problem.pin, ", not for ",
          installed),
      {},
      is_users_own ? cat("Build it again, against ", installed, '.')
                   : cat("Install a build of ", package->name, " for ", installed,
                         ", or build it from source here."));
  std::vector<std::string> files;
  for (const SurveyedFile* file : problem.files) {
    files.push_back(name_of_file(*file, telling.survey));
  }
  switch (problem.sign) {
    case Sign::lacks_symbol:
      message.evidence = {cat(first_few(files, 2), " will not load, because torch lacks ",
                              readable_symbol(problem.symbol), '.')};
      break;
    case Sign::pins_other:
      message.evidence = {
          cat("It requires torch==", problem.pin, ", though its symbols are all there.")};
      break;
    case Sign::other_cuda:
      message.headline = cat(who, " is built for CUDA ", *package->cuda, ", and ", installed,
                             " for CUDA ", *problem.framework->cuda);
      message.evidence = {"It compares the two when it is imported, and raises an error."};
      break;
    case Sign::other_release:
      message.headline =
          cat(who, " is for another release than ", installed, ", so the GPU is not used");
      message.evidence = {
          cat(problem.framework->name, " uses a plug-in only where both have the same version.")};
  }
  if (!problem.pin.empty() && Version::of(problem.pin) < problem.framework->release()) {
    message.more_help.push_back(
        cat("If it has no such release, go back to torch ", problem.pin, '.'));
  }
  return message;
}

Message describe(const NoBuildForThisCuda& problem, const Telling& telling) {
  const bool may_fall_back = telling.diagnostic.severity != Severity::error;
  Message message =
      saying(cat(subject_for(telling.package(), telling.situation), " has no library for CUDA ",
                 *problem.framework->cuda, ", which ", problem.framework->title(), " is built for"),
             {cat("It has one for each of CUDA ", join(problem.offered), '.')},
             cat("Install a release of ", telling.package().name, " that has one."));
  if (may_fall_back) {
    message.evidence.emplace_back(
        "It works if it falls back to another of the same major version.");
  }
  message.more_help = {"Or install a build of torch for one of those versions."};
  return message;
}

Message describe(const CpuOnlyBuild& problem, const Telling& telling) {
  const Distribution* package = telling.diagnostic.package;
  return saying(cat(package != nullptr ? subject_for(*package, telling.situation)
                                       : "the PyTorch that was loaded",
                    " is a build without CUDA, so it will not use the GPU"),
                {package != nullptr ? "None of its files holds device code."
                                    : cat("It came without ", kTorchCudaLibrary, '.')},
                help_for_cpu_build(*problem.build, telling));
}

Message describe(const NoCudaInProgram& problem, const Telling& telling) {
  std::vector<std::string> names;
  for (const std::string& path : problem.paths) names.push_back(short_path(path, telling.survey));
  return saying(
      first_few(names, 1) + " has no CUDA in it, so by itself it will not use the GPU",
      {"It has no device code, names no CUDA library, and has no plug-in for CUDA near it."},
      "Install a build of it for CUDA.");
}

Message describe(const GpuBuildOverwritten& problem, const Telling& telling) {
  const Distribution& cpu = *problem.file->owner;
  return saying(
      cat(telling.package().title(), " will not use the GPU, because ", cpu.title(),
          " was installed over it"),
      {cat("Both list ", problem.file->path_in_package, ", and it has the size that ", cpu.name,
           " gives.")},
      cat("Uninstall ", cpu.name, ", and then install ", telling.package().name, " again."));
}

Message describe(const FileClaimedTwice& problem, const Telling& telling) {
  std::vector<std::string> titles, paths;
  for (const Distribution* package : problem.claimants) titles.push_back(package->title());
  for (const SurveyedFile* file : problem.files) {
    paths.push_back(name_of_file(*file, telling.survey));
  }
  Message message =
      saying(cat(first_few(titles, 2), " install the same ", paths.size() == 1 ? "file" : "files"),
             {cat("The last one wrote over ", first_few(paths, 2), '.')},
             "Uninstall them all, and then install only the one for your version of CUDA.");
  for (const Distribution* package : problem.claimants) message.affects.push_back(package->name);
  return message;
}

Message describe(const PackageIncomplete& problem, const Telling& telling) {
  const Distribution& package = telling.package();
  return saying(cat(package.title(), " has lost ", count_of(problem.paths.size(), "file"),
                    ", so not all of it could be judged"),
                {cat("It lists ", first_few(problem.paths, 2), ", which ",
                     problem.paths.size() > 1 ? "are" : "is", " not there.")},
                cat("Install ", package.name, " again."));
}

Message describe(const MetadataDamaged& problem, const Telling& telling) {
  return saying(
      "a package's metadata is damaged, so its files may be judged one by one",
      {cat(shown_path(problem.error.path, telling.survey), ": ", problem.error.cause, '.')},
      "Install or download that package again.");
}

}  // namespace cuprobe
