// What the doctor looks at for a program, beyond a survey.
#pragma once

#include <optional>
#include <string>

#include <cuprobe/version.hpp>

#include "core/doctor/libcuda_copy.hpp"
#include "core/ldso/search.hpp"
#include "tool/facts/survey.hpp"

namespace cuprobe {

/// Whether the survey is of programs on disk that hold no device code, and have no way to any.
/// This reads them again.
bool has_no_tie_to_cuda(const Survey& survey);

/// The libcuda that the search path of a program, or of one of its libraries, puts first.
std::optional<LibcudaCopy> own_libcuda(const std::string& path, const SystemSearch& search);

struct Nvcc {
  std::string path;
  CudaVersion release;
};
/// The first on the `PATH`.
std::optional<Nvcc> find_nvcc();

}  // namespace cuprobe
