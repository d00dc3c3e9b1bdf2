// What the metadata of the installed packages shows.
#include "tool/rules/torch.hpp"

namespace cuprobe {
namespace {

/// A package that people install for its GPU support, and that also comes without.
struct Framework {
  std::string_view names;     ///< Of the distribution that is always installed.
  std::string_view plugins;   ///< Globs for those that add CUDA to it.
  std::string_view gpu_file;  ///< Part of the name of a file that only a build for a GPU has.
  Severity severity;          ///< A note where many want it for the CPU.
  std::string_view fix;
  std::string_view fix_on_windows = fix;
};
constexpr std::string_view kUseWsl =
    "It has no current build for CUDA on Windows. Use it in WSL 2.";
// clang-format off
constexpr Framework kFrameworks[] = {
    {"torch pytorch", "", "torch_cuda", Severity::warning,
     "Install a build for CUDA from PyTorch's own index, or on a Jetson one of JetPack's."},
    {"jaxlib", "jax-cuda*", "cuda_plugin", Severity::warning,
     "Install JAX with its plug-in for CUDA.", kUseWsl},
    {"tensorflow tensorflow-cpu tensorflow-cpu-aws tensorflow-intel", "tensorflow-gpu tensorflow-base", "", Severity::warning,
     "Install tensorflow[and-cuda] in its place. That has CUDA only on x86-64.", kUseWsl},
    {"paddlepaddle", "paddlepaddle-gpu", "", Severity::warning,
     "Install paddlepaddle-gpu in its place, from PaddlePaddle's own index for your CUDA."},
    {"ctranslate2", "", "", Severity::warning,
     "Build it from source with -DWITH_CUDA=ON. Its wheels have CUDA only on x86-64."},
    {"llama-cpp-python", "", "ggml-cuda", Severity::warning,
     "Build it again, with a CUDA toolkit and CMAKE_ARGS=-DGGML_CUDA=on."},
    {"onnxruntime", "onnxruntime-gpu", "providers_cuda", Severity::note,
     "For the GPU, install onnxruntime-gpu in its place, and check again."},
    {"lightgbm", "", "", Severity::note,
     "For CUDA, build it from source with USE_CUDA=ON.", kUseWsl},
    {"xgboost-cpu", "xgboost", "", Severity::note, "For the GPU, install xgboost in its place."},
};
// clang-format on

bool owns_code(const Distribution* package, const Survey& survey) {
  return includes(survey.code_owners, package);
}

/// Twins share the first word of their names, and the names of their files.
bool is_gpu_twin(const Distribution& gpu, const Distribution& cpu, const Survey& survey) {
  const auto family = [](const Distribution& each) {
    return each.normal_name.substr(0, each.normal_name.find('-'));
  };
  const bool is_named_so =
      gpu.normal_name == cpu.normal_name + "-gpu" || cpu.normal_name == gpu.normal_name + "-cpu";
  return gpu.kind == cpu.kind && gpu.normal_name != cpu.normal_name && family(gpu) == family(cpu) &&
         family(cpu) != "nvidia" && !owns_code(&cpu, survey) && !cpu.has_unread_library &&
         (is_named_so || owns_code(&gpu, survey));
}

/// Returns the packages that it has told of.
std::set<const Distribution*> check_overwritten(const Survey& survey, Faults& faults) {
  std::set<const Distribution*> told;
  for (const SurveyedFile& file : survey.files) {
    const Distribution* cpu = file.owner;
    for (const Distribution* gpu : file.overwritten) {
      if (includes(file.overwritten, cpu) || !is_gpu_twin(*gpu, *cpu, survey) ||
          !told.insert(cpu).second)
        continue;
      told.insert(gpu);
      Fault fault(
          {"gpu_build_overwritten", Severity::error,
           cat(cpu->title(), " was installed over ", gpu->title(),
               ", which so will not use the GPU."),
           cat("both list ", file.location, ", and it has the size that ", cpu->name, " gives"),
           cat("Uninstall ", cpu->name, ", and then install ", gpu->name, " again.")},
          gpu);
      fault.command = both(cpu->prefix, pip_command(cpu->prefix, "uninstall", {cpu->normal_name}),
                           reinstall_command(*gpu));
      faults.push_back(std::move(fault));
    }
  }
  return told;
}

void check_absent_files(const Survey& survey, Faults& faults) {
  for (const Distribution& package : survey.packages) {
    // Where another file needs it, that has been told.
    const auto is_told = [&](const Location& library) {
      return any(faults, [&](const Fault& fault) {
        return fault.subjects.count(std::string(stem_of(library.name()))) > 0;
      });
    };
    Words paths;
    for (const Location& library : package.absent_libraries) {
      if (!is_told(library)) paths.push_back(path_within(package, library.text()));
    }
    if (paths.empty()) continue;
    Fault fault({"package_incomplete", Severity::warning,
                 cat(package.title(), " lacks ", first_few(paths, 2),
                     ", so not all of it could be judged."),
                 cat("it lists ", paths.size() > 1 ? "them" : "it", " in ", package.location),
                 cat("Install ", package.name, " again.")},
                &package);
    fault.command = reinstall_command(package);
    faults.push_back(std::move(fault));
  }
}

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
  const auto has_code = [&](const SurveyedFile& file) {
    return file.code != nullptr && includes(file.claimants, &package);
  };
  return survey.file_of(package) != nullptr && !any(survey.files, has_code) &&
         !owns_code(&package, survey) && !any(survey.packages, adds_cuda);
}

/// Gives a command only where we know of a build that serves every column.
void advise_on_cpu_build(const Distribution& package, const Survey& survey, const Columns& columns,
                         Fault& fault) {
  const auto all_within = [&](Capability first, Capability last, int cuda) {
    return !columns.empty() && !any(columns, [&](const Column& column) {
      const Platform& platform = column.platform;
      return platform.gpu < first || platform.gpu > last ||
             (platform.driver && platform.driver->major < cuda);
    });
  };
  const SurveyedFile& own = *survey.file_of(package);
  const std::string& name = package.normal_name;
  if (const auto build =
          name == "torch" ? torch_build_for(package, survey, columns) : std::nullopt) {
    fault.fix = cat("Install ", build->title, '.');
    fault.command = build->command;
  }
  if (own.is_windows || own.owner->kind != PackageKind::python) return;
  const bool has_thor =
      any(columns, [](const Column& column) { return column.platform.gpu.major == 11; });
  if (name == "jaxlib" &&
      all_within(has_thor ? Capability{7, 5} : Capability{5, 2}, {12, 1}, has_thor ? 13 : 12)) {
    fault.command = pip_command(package.prefix, "install",
                                {"--upgrade", has_thor ? "jax[cuda13]" : "jax[cuda12]"});
  }
  // From 2.15 the extra brings all that it needs.
  if (name == "tensorflow-cpu" && own.linkage.machine == kEmX86_64 &&
      package.release() >= MajorMinor<Distribution>{2, 15} && all_within({6, 0}, {9, 0}, 12)) {
    fault.command =
        both(package.prefix, pip_command(package.prefix, "uninstall", {name}),
             pip_command(package.prefix, "install", {"tensorflow[and-cuda]==" + package.version}));
  }
}

void check_cpu_builds(const Survey& survey, const Columns& columns, Faults& faults) {
  const std::set<const Distribution*> overwriters = check_overwritten(survey, faults);
  for (const Framework& framework : kFrameworks) {
    std::set<Location> told;  // A conda package carries a Python distribution of its own.
    for (const Distribution& package : survey.packages) {
      if (!includes(split(framework.names, ' '), package.normal_name) ||
          overwriters.count(&package) > 0)
        continue;
      // Its plug-in is another wheel, which only an environment can be expected to hold.
      if (package.prefix == nullptr && package.normal_name == "jaxlib") continue;
      if (!is_for_the_cpu(package, framework, survey)) continue;
      if (!told.insert(package.prefix != nullptr ? package.prefix->folder : package.root).second)
        continue;
      const bool is_windows = survey.file_of(package)->is_windows;
      Fault fault({"cpu_only_build", framework.severity,
                   cat(package.title(), " is a build without CUDA, so it will not use the GPU."),
                   cat("none of its files in ", package.location, " holds device code"),
                   std::string(is_windows ? framework.fix_on_windows : framework.fix)},
                  &package);
      const auto is_other_gpu_code = [&](const CodeFile& file) {
        const Distribution* owner = survey.code_owners[&file - survey.code.data()];
        return has_device_code(file.binary) && !chooses_for_itself(file.binary) &&
               (owner == nullptr || !starts_with(owner->normal_name, "nvidia-"));
      };
      if (framework.severity == Severity::warning && !any(survey.code, is_other_gpu_code)) {
        fault.severity = Severity::error;
      }
      advise_on_cpu_build(package, survey, columns, fault);
      faults.push_back(std::move(fault));
    }
  }
}

}  // namespace

void check_distributions(const Survey& survey, const Columns& columns, Faults& faults) {
  for (const Error& error : survey.damaged_metadata) {
    faults.push_back(
        Fault{{"metadata_damaged", Severity::warning,
               "A package's metadata is damaged, so its files may be judged one by one.",
               cat(error.path, ": ", error.cause), "Install or download that package again."}});
  }
  if (survey.is_process) return;
  check_double_claims(survey, faults);
  check_cpu_builds(survey, columns, faults);
  check_absent_files(survey, faults);
}

}  // namespace cuprobe
