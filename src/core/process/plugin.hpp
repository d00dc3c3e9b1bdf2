// What would come of loading a plug-in into this process, told without loading it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/backend.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// Why a plug-in is refused.
struct Objection {
  Refusal refusal = Refusal::unreadable;
  std::string culprit;
  std::string predicate;  ///< What follows "The plug-in": "is a program, not a library".
};

/// A plug-in, with the libraries that it needs.
struct Plugin {
  std::string path;
  std::vector<Binary> code;  ///< Its own first, then that of each library that has some.
  bool uses_cuda = false;
  CudaVersion runtime_needs;  ///< The oldest driver on which its shared runtimes start.

  bool links_libcuda = false;
  std::optional<std::string> libcuda;  ///< The copy of libcuda that it would get.

  std::optional<Objection> bad_file;        ///< Where it is set, only the path is known.
  std::optional<Objection> bad_dependency;  ///< The first library that would not load.
};

/// Reads the file that `dlopen` of `path` would load, and every library that it needs.
Plugin read_plugin(const std::string& path);

/// Whether it may load the driver by itself or through us, and hand it PTX from a string.
bool may_open_driver(const Plugin& plugin);

}  // namespace cuprobe
