// The requirements that NVIDIA's container runtime holds a machine to before it starts an image.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/check.hpp>

#include "tool/facts/inputs.hpp"
#include "tool/rules/gpus.hpp"

namespace cuprobe {

/// One variable of an image, such as NVIDIA_REQUIRE_CUDA.
struct ImageRequirement {
  std::string variable;
  /// One of these must hold: "cuda>=12.4", "brand=tesla,driver>=535,driver<536".
  std::vector<std::string> clauses;
  bool is_implied = false;  ///< The image states only its version of CUDA.
};

std::vector<ImageRequirement> requirements_of(const ContainerImage& image);

/// What we cannot tell counts as met. The column must have a driver.
bool may_meet(const ImageRequirement& requirement, const Column& column);

}  // namespace cuprobe
