// NVIDIA's wheels lie in folders that the loader does not search. These rules are about the
// packages that do not get to them, and those that open them by name.
#include "tool/rules/findings.hpp"

namespace cuprobe {
namespace {

/// These load NVIDIA's wheels by their paths, for themselves and for whatever stands on them.
constexpr std::string_view kLoadByPath[] = {
    "torch",      "pytorch",          "jax",    "jax-cuda*", "jaxlib",    "tensorflow*",
    "tf-nightly", "paddlepaddle-gpu", "cuda-*", "nvidia-*",  "cutensor*", "tensorrt*"};

/// The extras that list the libraries which a package opens by name.
constexpr std::string_view kLibraryExtras[] = {"and-cuda", "with-cuda", "ctk"};

/// A single GPU does without NCCL, and JAX runs without NVVM.
constexpr std::string_view kOftenUnused[] = {"NCCL", "NVVM"};

bool loads_by_path(const Distribution& package, const Survey& survey,
                   std::set<const Distribution*>& seen) {
  const auto is_listed = [](const std::string& name) {
    return any(kLoadByPath, [&](std::string_view glob) { return glob_matches(glob, name); });
  };
  if (!seen.insert(&package).second) return false;
  return is_listed(package.normal_name) || any(package.requirements, [&](const Requirement& each) {
           if (!each.extra.empty()) return false;
           const Distribution* other = survey.beside(package, each.name);
           return is_listed(each.name) || (other != nullptr && loads_by_path(*other, survey, seen));
         });
}

void check_reach(const Distribution& package, const Survey& survey, Faults& faults) {
  Words names, askers, folders;
  for (const SurveyedFile& file : survey.files) {
    if (file.owner != &package) continue;
    for (const Need& need : file.needs) {
      if (need.is_in_reach || need.copies.empty() || need.copies[0]->owner == &package ||
          is_optional_need(file, need))
        continue;
      insert_sorted(names, need.name);
      insert_sorted(askers, file.location.text());
      insert_sorted(folders,
                    normal_path(canonical_folder(need.copies[0]->location.folder()).text()));
    }
  }
  if (names.empty() || finds_nvidias_wheels(package, survey)) return;
  Fault fault(
      {"library_out_of_reach", survey.is_local ? Severity::error : Severity::warning,
       cat(package.title(), " needs ", first_few(names), ", which ",
           names.size() > 1 ? "are" : "is", " installed where it does not look."),
       "needed by " + first_few(askers), cat("Put ", in_words(folders), " on LD_LIBRARY_PATH.")},
      &package);
  fault.command = library_path_command(folders);
  const Distribution* torch = survey.beside(package, "torch");
  if (torch != nullptr && torch->cuda) {
    fault.severity = Severity::note;
    fault.cause += " An earlier `import torch` may load it.";
  }
  faults.push_back(std::move(fault));
}

/// "nvidia-cuda-runtime-cu12" has libcudart, and `cuda-toolkit[cublas]` has libcublas.
std::vector<const NvidiaLibrary*> libraries_in(const Requirement& requirement) {
  std::vector<const NvidiaLibrary*> libraries;
  for (const std::string_view word : requirement.name == "cuda-toolkit"
                                         ? split(requirement.extras, ',')
                                         : split(requirement.name, '-')) {
    const NvidiaLibrary* library =
        find_cuda_library(cat("lib", word == "runtime" ? "cudart" : word));
    if (library != nullptr && library->use <= LibraryUse::essential &&
        !includes(kOftenUnused, library->product))
      libraries.push_back(library);
  }
  return libraries;
}

bool is_anywhere(const NvidiaLibrary* library, const Requirement& requirement, const Prefix* prefix,
                 const Survey& survey) {
  const auto is_it = [&](std::string_view name) {
    const auto major = cuda_major_of(name);
    const bool is_for_other_cuda =
        major && (contains(requirement.name, "-cu1")
                      ? !ends_with(requirement.name, cat(*major))
                      : !requirement.pin.empty() && !starts_with(requirement.pin, cat(*major)));
    return find_cuda_library(name) == library && !version_in_name(name).empty() &&
           !is_for_other_cuda;
  };
  const auto lists_it = [&](const Distribution& package) {
    return package.prefix == prefix &&
           any(package.libraries, [&](const Location& file) { return is_it(file.name()); });
  };
  return any(survey.system_libraries, is_it) || any(survey.packages, lists_it) ||
         any(survey.files, [&](const SurveyedFile& file) { return is_it(file.library_name()); });
}

void check_opened_by_name(const Distribution& package, const Survey& survey, Faults& faults) {
  const auto is_told = [&](const Fault& fault) {
    return fault.id == "library_missing" && fault.severity != Severity::note && fault.package &&
           fault.package->name == package.name;
  };
  const std::string with_extra = with_libraries_extra(package);
  if (with_extra.empty() || any(faults, is_told) || !includes(survey.code_owners, &package)) return;
  Words products;
  for (const Requirement& requirement : package.requirements) {
    if (!includes(kLibraryExtras, requirement.extra)) continue;
    for (const NvidiaLibrary* library : libraries_in(requirement)) {
      if (!is_anywhere(library, requirement, package.prefix, survey))
        insert_sorted(products, std::string(library->product));
    }
  }
  if (products.empty()) return;
  Fault fault(
      {"library_missing", package.prefix->sees_other_packages ? Severity::note : Severity::warning,
       cat(package.title(), " opens ", in_words(products), ", which the environment lacks.",
           survey.is_local ? "" : " It uses the GPU only on a system that has its own."),
       cat("its metadata lists them for ", with_extra), cat("Install ", with_extra, '.')},
      &package);
  fault.command = pip_command(package.prefix, "install", {with_extra});
  faults.push_back(std::move(fault));
}

}  // namespace

bool finds_nvidias_wheels(const Distribution& package, const Survey& survey) {
  std::set<const Distribution*> seen;
  return loads_by_path(package, survey, seen) || any(survey.files, [&](const SurveyedFile& file) {
           return file.owner == &package && any(file.linkage.needed, is_torch_library);
         });
}

std::string with_libraries_extra(const Distribution& package) {
  const Requirement* listed = find_first(package.requirements, [](const Requirement& each) {
    return includes(kLibraryExtras, each.extra);
  });
  return listed != nullptr ? cat(package.normal_name, '[', listed->extra, "]==", package.version)
                           : "";
}

std::optional<std::string> library_path_command(const Words& folders) {
  const std::string list = join(folders, ":");
  const auto would_be_split = [](const std::string& folder) {
    return folder.find_first_of(":;$") != std::string::npos;
  };
  if (printable(list) != list || any(folders, would_be_split)) return std::nullopt;
  return cat("export LD_LIBRARY_PATH=", shell_word(list), "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
}

void check_wheels(const Survey& survey, const Columns& /*columns*/, Faults& faults) {
  for (const Distribution& package : survey.packages) {
    if (package.prefix == nullptr || package.kind != PackageKind::python || survey.is_process)
      continue;
    // Python adds folders to the search on Windows, and so may the command that starts an image.
    if (!package.prefix->is_windows && !package.root.is_packed())
      check_reach(package, survey, faults);
    check_opened_by_name(package, survey, faults);
  }
}

}  // namespace cuprobe
