// Describes a copy of libcuda in the evidence of a finding.
#include "core/doctor/libcuda_copy.hpp"

#include "core/base/text.hpp"

namespace cuprobe {

std::string to_string(const LibcudaCopy& copy) {
  std::string route = copy.source == DriverSource::loader ? "through an rpath or LD_PRELOAD"
                                                          : "not on the loader's path";
  if (copy.via) route = cat("through ", *copy.via);
  if (copy.via && !copy.via_of.empty()) route = cat("through the ", *copy.via, " of ", copy.via_of);
  if (copy.source == DriverSource::explicit_path) route = "through CUPROBE_LIBCUDA or an option";
  const LibcudaFile& file = copy.file;
  return cat(file.path, " (", file.kind, file.release ? ", " + *file.release : "", ", ", route,
             ')');
}

}  // namespace cuprobe
