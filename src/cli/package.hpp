#pragma once

#include <string>

#include "haul.hpp"
#include "output.hpp"
#include "request.hpp"

namespace cuprobe::cli {

inline bool is_package(Format format) {
  return format == Format::zip || format == Format::tar || format == Format::compressed;
}

/// Reads a package and the packages within it, in one pass. "-" is standard input, of any format.
Haul read_package(const std::string& path, const InputRequest& request, Progress& progress);

}  // namespace cuprobe::cli
