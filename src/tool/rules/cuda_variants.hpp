// Packages that carry a library for each CUDA version, and load the one for their PyTorch.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/version.hpp>

#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"

namespace cuprobe {

/// A path with the CUDA version in it blanked: the same for libops_cuda118.so and
/// libops_cuda126.so, and for cu12/ops.so and cu13/ops.so.
struct CudaVariant {
  std::string text;
  std::optional<CudaVersion> version;  ///< Where the name has both of its numbers.
};
CudaVariant without_cuda_version(std::string_view path);

/// The PyTorch that a package requires or links, where one for CUDA is installed. Otherwise null.
const Distribution* torch_under(const Distribution& package, const Survey& survey);

/// The versions for which a package has some library, if it has it for several. Otherwise empty.
std::vector<CudaVersion> cuda_variants_of(const Distribution& package);

/// The one that goes with `cuda`: that very version, or else the nearest of its major version.
std::optional<CudaVersion> variant_for(CudaVersion cuda, const std::vector<CudaVersion>& offered);

/// Whether a file is for one CUDA version, and its package loads another beside its PyTorch.
bool is_passed_over(const Ownership& file, const Survey& survey);

}  // namespace cuprobe
