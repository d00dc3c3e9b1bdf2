// What one Python package asks of another (PEP 508).
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cuprobe {

/// As PyPI compares names: "nvidia-nccl-cu12" for "nvidia_nccl_cu12".
std::string normal_name(std::string_view name);

/// `cuda-toolkit[cublas,cudart]==13.*; sys_platform == "linux" and extra == "ctk"`
struct Requirement {
  std::string name;                   ///< As normal_name() gives it.
  std::vector<std::string> extras{};  ///< What it asks of that package: "cublas" and "cudart".
  std::string specifier{};            ///< "==13.*", without spaces.
  std::string for_extra{};  ///< The extra of its own package that brings it in, if one must.
  std::string marker{};     ///< Its condition as written, unless that is only the extra.

  /// The version after `==`. Empty for any other specifier.
  std::string_view pin() const;
};

Requirement parse_requirement(std::string_view text);

/// As an installer takes it. A condition that names an extra is left out, since only metadata may.
std::string to_string(const Requirement& requirement);

}  // namespace cuprobe
