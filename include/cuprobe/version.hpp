/// The versions of GPUs, of CUDA, of PTX and of cuprobe itself.
#pragma once

#include <ostream>
#include <string>

#include <cuprobe/enums.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/version.h>

namespace cuprobe {

/// Two ordered numbers. The tag keeps a GPU's 12.0 from being compared with a driver's.
template <class Tag>
struct MajorMinor {
  int major = 0;
  int minor = 0;

  friend constexpr bool operator==(MajorMinor a, MajorMinor b) {
    return a.major == b.major && a.minor == b.minor;
  }
  friend constexpr bool operator<(MajorMinor a, MajorMinor b) {
    return a.major != b.major ? a.major < b.major : a.minor < b.minor;
  }
  friend constexpr bool operator!=(MajorMinor a, MajorMinor b) { return !(a == b); }
  friend constexpr bool operator>(MajorMinor a, MajorMinor b) { return b < a; }
  friend constexpr bool operator<=(MajorMinor a, MajorMinor b) { return !(b < a); }
  friend constexpr bool operator>=(MajorMinor a, MajorMinor b) { return !(a < b); }
};

using Capability = MajorMinor<struct CapabilityTag>;    ///< A GPU's compute capability.
using CudaVersion = MajorMinor<struct CudaVersionTag>;  ///< Of a driver, runtime or toolkit.
using PtxVersion = MajorMinor<struct PtxVersionTag>;    ///< Of the PTX instruction set.

/// "12.4".
template <class Tag>
std::string to_string(MajorMinor<Tag> version) {
  return std::to_string(version.major) + '.' + std::to_string(version.minor);
}

template <class Traits, class Tag>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             MajorMinor<Tag> version) {
  return out << to_string(version);
}

/// The version of cuprobe itself, such as "1.0.0".
CUPROBE_API const char* library_version();

}  // namespace cuprobe
