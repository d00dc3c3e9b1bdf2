/// What scan() and check() read. They are in the survey library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/inspect.hpp>

namespace cuprobe {

/// How far the reading has got.
struct Progress {
  std::size_t files = 0;    ///< Begun so far, members of packages among them.
  std::uint64_t bytes = 0;  ///< Read from packages so far.
  std::string_view path;    ///< The latest file. Valid during the call.
};

/// Called about twenty times a second while the inputs are read, on the thread that asked for the
/// work. Returning false stops the work, which then ends in an error.
using ProgressCallback = std::function<bool(const Progress& progress)>;

/// What to read. Give either `paths` or `pid`.
struct Inputs {
  /// Binaries, folders, packages and container images. "-" is standard input.
  std::vector<std::string> paths;
  std::optional<int> pid{};             ///< Every module of this process; 0 is our own.
  std::vector<std::string> excludes{};  ///< Globs for the files and folders to leave out.
  bool dependencies = false;            ///< Also the libraries that each path needs.
  InspectOptions inspect{};
  ProgressCallback progress{};
};

/// A Python or conda environment.
struct Environment {
  std::string description;         ///< Why it is the one that is meant: "the active environment".
  std::vector<std::string> paths;  ///< For Inputs::paths.
};

/// The environment that the command checks where no path is given: the one that the running program
/// is installed in, the active one, or that of the project around the working folder.
CUPROBE_API std::optional<Environment> find_environment();

/// What one of Inputs::excludes has left out. Both counts are 0 where it matched nothing.
struct Exclusion {
  std::string glob;
  std::size_t files = 0;
  std::size_t folders = 0;  ///< And whole images. The files within them are not counted.
};

/// One platform of one container image among the inputs.
struct ListedImage {
  std::string path;      ///< Its files are named by this, a '!' and their place in the image.
  std::string name;      ///< Its tag; empty where it has none.
  std::string platform;  ///< "linux/arm64"; empty where it does not say.
};

/// What was met beside the files that a report lists.
struct Remarks {
  std::vector<Error> errors;           ///< The inputs that could not be read.
  std::size_t files_without_code = 0;  ///< Listed or not.
  /// "NVRTC" and "nvJitLink", where a file is or needs one.
  std::vector<std::string> runtime_compilers;
  std::vector<Dependency> not_found;  ///< With Inputs::dependencies.
  std::vector<Exclusion> excluded;
  std::vector<Error> unread_data;  ///< Data files that are damaged or cannot be opened.
  std::vector<ListedImage> images;
  std::vector<std::string> notes;  ///< What a reader should know, a sentence each.
};

}  // namespace cuprobe
