// What the metadata of the installed packages shows.
#include "tool/rules/findings.hpp"

namespace cuprobe {
namespace {

struct Framework {
  std::string_view names;     ///< Of the distribution that is always installed.
  std::string_view plugins;   ///< Globs for those that add CUDA to it.
  std::string_view gpu_file;  ///< Part of the name of a file that only a build for a GPU has.
  std::string_view command;
  Severity severity;
};
// clang-format off
constexpr Framework kFrameworks[] = {
    {"torch pytorch", "", "torch_cuda",
     "`pip install --force-reinstall torch` and the --index-url that PyTorch's site gives for your CUDA", Severity::warning},
    {"jaxlib", "jax-cuda*", "cuda_plugin", "`pip install 'jax[cuda12]'`", Severity::warning},
    {"tensorflow tensorflow-cpu tensorflow-cpu-aws", "tensorflow-gpu tensorflow-base", "",
     "`pip uninstall tensorflow-cpu; pip install 'tensorflow[and-cuda]'`", Severity::warning},
    {"paddlepaddle", "paddlepaddle-gpu", "", "`pip uninstall paddlepaddle; pip install paddlepaddle-gpu`", Severity::warning},
    // Many packages bring it in for small models that are meant for the CPU.
    {"onnxruntime", "onnxruntime-gpu", "providers_cuda", "`pip uninstall onnxruntime; pip install onnxruntime-gpu`", Severity::note},
};
// clang-format on

/// Uninstalling one would take the shared files away, so all go, and the newest build comes back.
std::optional<std::string> keep_one_command(const std::vector<const Distribution*>& claimants,
                                            const Survey& survey) {
  Words names;
  const Distribution* kept = claimants[0];
  const auto rank = [&](const Distribution& each) {
    return std::pair(pinned_version(each.normal_name, each, survey) == each.version,
                     each.normal_name);
  };
  for (const Distribution* package : claimants) {
    if (package->kind != PackageKind::python) return std::nullopt;
    insert_sorted(names, package->normal_name);
    if (rank(*package) > rank(*kept)) kept = package;
  }
  return both(kept->prefix, pip_command(kept->prefix, "uninstall", names),
              reinstall_command(*kept));
}

void check_double_claims(const Survey& survey, Faults& faults) {
  std::map<Words, std::vector<const SurveyedFile*>> shared;
  for (const SurveyedFile& file : survey.files) {
    if (!file.is_input ||
        (find_cuda_library(file.library_name()) == nullptr && file.code == nullptr))
      continue;
    // A conda package and the Python distribution that it carries are one and the same.
    std::map<PackageKind, Words> titles;
    for (const Distribution* package : file.claimants)
      titles[package->kind].push_back(package->title());
    for (const auto& [kind, same_kind] : titles) {
      if (same_kind.size() > 1) shared[same_kind].push_back(&file);
    }
  }
  for (const auto& [titles, files] : shared) {
    Words paths;
    for (const SurveyedFile* file : files) paths.push_back(file->location.text());
    faults.push_back(
        Fault{{"file_claimed_twice", Severity::warning,
               cat(in_words(titles), " install the same ", files.size() == 1 ? "file" : "files",
                   ", so the last one wrote over the other's."),
               first_few(paths),
               "Uninstall them all, and then install only the one for your version of CUDA."}});
    faults.back().command = keep_one_command(files[0]->claimants, survey);
  }
}

/// Whether each library of the package was read, and none of them is for a GPU.
bool is_for_the_cpu(const Distribution& package, const Framework& framework, const Survey& survey) {
  if (package.has_unread_library || survey.beside(package, framework.plugins) != nullptr)
    return false;
  // conda puts PyTorch's libraries into a package of their own.
  const auto is_gpu_file = [&](const Location& file) {
    return !framework.gpu_file.empty() && contains(file.name(), framework.gpu_file);
  };
  const auto adds_cuda = [&](const Distribution& other) {
    return package.prefix != nullptr && other.prefix == package.prefix &&
           any(other.libraries, is_gpu_file);
  };
  const auto is_own = [&](const SurveyedFile& file) { return includes(file.claimants, &package); };
  const auto has_code = [&](const SurveyedFile& file) {
    return file.code != nullptr && is_own(file);
  };
  return any(survey.files, is_own) && !any(survey.files, has_code) &&
         !includes(survey.code_owners, &package) && !any(survey.packages, adds_cuda);
}

void check_cpu_builds(const Survey& survey, Faults& faults) {
  for (const Framework& framework : kFrameworks) {
    std::set<Location> told;  // A conda package carries a Python distribution of its own.
    for (const Distribution& package : survey.packages) {
      if (!includes(split(framework.names, ' '), package.normal_name)) continue;
      // Its plug-in is another wheel, which only an environment can be expected to hold.
      if (package.prefix == nullptr && package.normal_name == "jaxlib") continue;
      if (!is_for_the_cpu(package, framework, survey)) continue;
      if (!told.insert(package.prefix != nullptr ? package.prefix->folder : package.root).second)
        continue;
      faults.push_back(
          Fault{{"cpu_only_build", framework.severity,
                 cat(package.title(), " is a build without CUDA, so it will not use the GPU."),
                 cat("none of its files in ", package.location, " holds device code"),
                 cat("Install a build for CUDA, with ", framework.command, '.')}});
    }
  }
}

}  // namespace

void check_distributions(const Survey& survey, const Columns& /*columns*/, Faults& faults) {
  for (const Error& error : survey.damaged_metadata) {
    faults.push_back(
        Fault{{"metadata_damaged", Severity::warning,
               "A package's metadata is damaged, so its files may be judged one by one.",
               cat(error.path, ": ", error.cause), "Install or download that package again."}});
  }
  if (survey.is_process) return;
  check_double_claims(survey, faults);
  check_cpu_builds(survey, faults);
}

}  // namespace cuprobe
