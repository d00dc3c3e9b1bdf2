#pragma once

#include <iterator>
#include <set>
#include <string>
#include <vector>

#include <cuprobe/cuprobe.hpp>

namespace cuprobe::cli {

/// What reading some inputs brought.
struct Haul {
  std::vector<Binary> binaries;  ///< Those with device code, and those that were asked for by name.
  std::vector<Error> errors;
  std::size_t unlisted = 0;  ///< The other files.
  std::set<std::string> runtime_compilers;
  std::vector<Dependency> not_found;

  void add(Result<Binary> read, bool always_list = false) {
    if (!read) return errors.push_back(read.error());
    for (const std::string& name : summarize(*read).runtime_compilers)
      runtime_compilers.insert(name);
    if (always_list || has_device_code(*read)) {
      binaries.push_back(std::move(*read));
    } else {
      ++unlisted;
    }
  }

  void add(Haul other) {
    std::move(other.binaries.begin(), other.binaries.end(), std::back_inserter(binaries));
    std::move(other.errors.begin(), other.errors.end(), std::back_inserter(errors));
    unlisted += other.unlisted;
    runtime_compilers.merge(other.runtime_compilers);
  }

  void prefix_paths(const std::string& prefix) {
    for (Binary& binary : binaries) binary.path.insert(0, prefix);
    for (Error& error : errors) error.path.insert(0, prefix);
  }

  bool has_news() const {
    return !binaries.empty() || !errors.empty() || !runtime_compilers.empty();
  }
};

}  // namespace cuprobe::cli
