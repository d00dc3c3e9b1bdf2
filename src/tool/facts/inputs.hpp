// The inputs that hold device code, and the container images that hold inputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>

#include "tool/base/location.hpp"

namespace cuprobe {

/// Where the code is to run.
enum class Destination { this_machine, another_machine };

/// A file with device code, or one that was asked for by name.
struct CodeFile {
  Location location;
  Binary binary;
};

/// One platform of one container image.
struct ContainerImage {
  Location top;
  std::string name;  ///< Its tag, where it has one.
  std::string os;
  std::string architecture;  ///< In OCI's words: "amd64", "arm64".
  std::string variant;
  std::vector<std::string> env;  ///< "NAME=value"

  /// "linux/arm64/v8"; empty where it does not say.
  std::string platform() const;
  /// What a user calls the archive or the folder that holds it.
  std::string path() const;
  std::optional<std::string> variable(const std::string& key) const;
};

}  // namespace cuprobe
