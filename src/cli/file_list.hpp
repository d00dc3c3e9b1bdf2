// From the paths that were typed to the files to read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "request.hpp"

namespace cuprobe::cli {

struct FileList {
  struct Entry {
    std::string path;
    bool named = false;  ///< On the command line, not found in a folder or as a dependency.
  };
  std::vector<Entry> files;  ///< In a fixed order.
  std::vector<Error> errors;
  std::vector<Dependency> not_found;
};

FileList list_files(const InputRequest& request);

/// Whether a glob matches all of `path`, or any run of its parts from `inner` on.
bool is_excluded(const std::vector<std::string>& globs, const std::string& path, std::size_t inner);

}  // namespace cuprobe::cli
