// Everything that the rules rest on. Making it reads the disk; the rules read only this.
#pragma once

#include <cuprobe/inputs.hpp>

#include "tool/inventory/inventory.hpp"
#include "tool/inventory/packages.hpp"

namespace cuprobe {

struct SurveyedFile;

/// One of CUDA's libraries that a file needs, and the copy that it gets.
struct Need {
  std::string name;
  bool is_opened_later = false;  ///< With `dlopen`, when it is first used.
  /// Any one of these, depending on what the process has loaded before. Empty where there is none.
  std::vector<const SurveyedFile*> copies;
  std::optional<Via> via;  ///< Of the first. Unset where it is merely installed.
  /// The file's own copy, where a variable puts another first.
  const SurveyedFile* hidden = nullptr;
  bool is_in_reach = false;  ///< The loader finds one, or the file's own package has loaded it.
  std::vector<const SurveyedFile*> other_majors;  ///< Installed in place of one that is missing.
};

/// How Triton uses a ptxas. It has no other way to make code.
struct TritonUse {
  int first_major = 0;  ///< Of the GPUs for which it picks this one. Some releases carry two.
  int last_major = 99;
  std::string variable;  ///< What gives Triton another ptxas in this one's place.
  const SurveyedFile* replacement = nullptr;  ///< The one that the variable names.
};

/// A program or a library, among its neighbours.
struct SurveyedFile : HostFile, Ownership {
  const Prefix* prefix = nullptr;
  bool is_input = false;  ///< Otherwise it was read because an input needs it.
  bool in_image = false;
  const Binary* code = nullptr;  ///< Null where it has no device code.
  /// From its name, its banner, or NVIDIA's wheel. Empty where none says.
  std::vector<int> release;
  std::vector<Need> needs;
  std::optional<TritonUse> triton;

  /// "torch 2.7.1" for a file of that package, else its path.
  std::string owner_title() const { return owner != nullptr ? owner->title() : location.text(); }
  /// Its path, and the package that it belongs to.
  std::string description() const {
    return cat(location, owner != nullptr ? " (" + owner->title() + ')' : "");
  }
};

/// A libcuda of cuda-compat that the programs of an image get in place of the host's.
struct CompatLibrary {
  const SurveyedFile* file;
  CudaVersion version;
  bool is_always_used;  ///< The image's own variables lead to it, whatever the host's driver is.
};

struct Survey {
  std::vector<CodeFile> code;
  std::vector<const Distribution*> code_owners;  ///< One for each, or null.
  std::deque<SurveyedFile> files;
  std::deque<Distribution> packages;
  std::deque<Prefix> prefixes;
  std::vector<ContainerImage> images;
  std::vector<CompatLibrary> compat_libraries;
  std::vector<Error> damaged_metadata;
  std::vector<Dependency> missing_for_programs;  ///< With Inputs::dependencies.
  std::vector<Dependency> missing_for_libraries;
  std::vector<std::string> unread_folders;  ///< Python imports from them too.
  std::vector<std::string> excludes;
  bool is_local = false;    ///< The code is to run on this machine.
  bool is_process = false;  ///< It has found its libraries already, by variables that are not ours.
  /// The names of CUDA's libraries in the folders that this system's loader searches.
  std::set<std::string> system_libraries;

  /// One of the programs and libraries that a package lists. Null where none was read.
  const SurveyedFile* file_of(const Distribution& package) const {
    return find_first(files, [&](const auto& file) { return includes(file.claimants, &package); });
  }
  /// A package of that name, which may be a glob, that is installed with `package` or is that one.
  const Distribution* beside(const Distribution& package, std::string_view names) const;
};

/// Finds what lies around the inventory's files: their packages, and the libraries that they get.
Survey survey_of(Inventory inventory, const Inputs& inputs, bool is_local);

/// Whether the survey is of programs on disk that hold no device code, and have no way to any.
/// This reads them again.
bool has_no_tie_to_cuda(const Survey& survey);

}  // namespace cuprobe
