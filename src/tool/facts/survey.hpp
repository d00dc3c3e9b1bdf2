// Everything that the rules rest on. Making a Survey reads the disk, and the rules read only this.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

#include "core/ldso/search.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/packages.hpp"

namespace cuprobe {

struct SurveyedFile;

/// One of CUDA's libraries that a file needs, and the copy that it gets.
struct Need {
  std::string name;
  bool is_opened_later = false;  ///< With `dlopen`, when it is first used.
  /// Any one of these, depending on what the process has loaded before. Empty where there is none.
  std::vector<const SurveyedFile*> copies{};
  std::optional<Via> via{};  ///< Of the first. Unset where it is merely installed.
  /// The file's own copy, where a variable puts another first.
  const SurveyedFile* hidden = nullptr;
  /// The dynamic linker finds one, or the file's own package has loaded it.
  bool is_in_reach = false;
  /// What is installed in place of one that is missing.
  std::vector<const SurveyedFile*> other_majors{};

  /// Null for a library that is not NVIDIA's, which only a watched run can show a need for.
  const NvidiaLibrary* library() const { return find_cuda_library(name); }
};

/// How Triton uses a ptxas.
struct TritonUse {
  int first_major = 0;  ///< Of the GPUs for which it picks this one.
  int last_major = 99;
  std::string variable{};  ///< What gives Triton another ptxas in this one's place.
  const SurveyedFile* replacement = nullptr;  ///< The one that the variable names.
};

/// A program or a library, among its neighbours.
struct SurveyedFile : HostFile, Ownership {
  const PythonEnvironment* environment = nullptr;
  bool is_input = false;  ///< Otherwise it was read because an input needs it.
  bool in_image = false;
  const Binary* code = nullptr;  ///< Null where it has no device code.
  Version release;               ///< From its name, its banner or NVIDIA's wheel.
  std::string real_folder;       ///< With its links resolved. Only for CUDA's libraries.
  std::vector<Need> needs;
  std::optional<TritonUse> triton;
};

/// A file with device code, and whose it is.
struct SurveyedCode : CodeFile, Ownership {
  bool is_in_cmake_build = false;
};

/// A libcuda of cuda-compat that the programs of an image get in place of the host's.
struct CompatLibrary {
  const SurveyedFile* file;
  CudaVersion version;
  bool is_always_used;  ///< The image's own variables lead to it, whatever the host's driver is.
};

/// One entry of LD_LIBRARY_PATH or LD_PRELOAD.
struct PathEntry {
  std::string text;  ///< As the variable has it.
  std::string real_folder;
  bool holds_driver = false;
};

/// Something that matters, and that could not be read.
struct Unread {
  std::string path;
  std::size_t limit_files = 0;  ///< The limit that stopped the reading.
};

struct Survey {
  Survey() = default;
  /// Its records point at each other, and stay in place only when it is moved.
  Survey(Survey&&) = default;
  Survey& operator=(Survey&&) = default;

  std::vector<SurveyedCode> code;
  std::deque<SurveyedFile> files;
  std::deque<Distribution> packages;
  std::deque<PythonEnvironment> environments;
  std::vector<ContainerImage> images;
  std::vector<CompatLibrary> compat_libraries;
  std::vector<Error> damaged_metadata;
  std::vector<Dependency> missing_for_programs;
  /// The same for files that a host program or another machine may yet supply.
  std::vector<Dependency> possibly_missing;
  std::vector<Unread> unread;
  std::vector<std::string> excludes;

  bool is_local = false;    ///< The code is to run on this machine.
  bool is_process = false;  ///< It has found its libraries already, by variables that are not ours.
  std::vector<PathEntry> library_path;
  std::vector<PathEntry> preloads;
  std::string working_folder;  ///< With its links resolved, and a last slash.

  /// One of the programs and libraries that a package lists. Null where none was read.
  const SurveyedFile* file_of(const Distribution& package) const;
  bool has_code(const Distribution& package) const;
  /// A package that is installed with `package` or is that one, by globs for its name.
  const Distribution* beside(const Distribution& package, std::string_view names) const;
  const Distribution* in(const PythonEnvironment* environment, std::string_view names) const;
};

}  // namespace cuprobe
