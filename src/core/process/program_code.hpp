// The device code of this program and of the libraries that it has loaded.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

struct ProgramCode {
  std::string executable;   ///< Its Binary::path.
  std::vector<Binary> own;  ///< The modules with device code that are not NVIDIA's.
  /// NVIDIA's libraries. Where one serves the GPU, this holds only a container that shows so.
  std::vector<Binary> nvidia_libraries;
  std::vector<Error> errors;  ///< The modules that could not be read.
};

/// Reads as little as settles how the code runs on `platform`. Without one, it leaves out NVIDIA's
/// libraries.
ProgramCode read_program_code(const std::optional<Platform>& platform);

}  // namespace cuprobe
