// Which of NVIDIA's libraries a package really uses, and which it finds without the dynamic linker.
#pragma once

#include "core/nvidia/libraries.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"

namespace cuprobe {

/// Whether most uses of a package never get to this library.
bool is_optional_need(const SurveyedFile& user, const Need& need);

/// The major version of CUDA that a file was built for: from the names of the libraries that it
/// needs, from its package's name, or else from its neighbours.
int cuda_major_for(const SurveyedFile& user, const Need& need, const Survey& survey);

/// Whether `import torch` loads this library, for `cuda_major`, from NVIDIA's wheels.
bool torch_loads(const Distribution* torch, const NvidiaLibrary& library, int cuda_major);

/// Whether a package gets this library from NVIDIA's wheels, by loading it by its path or by
/// standing on a package that does.
bool finds_in_wheels(const Distribution& package, const NvidiaLibrary& library, int cuda_major,
                     const Survey& survey);

}  // namespace cuprobe
