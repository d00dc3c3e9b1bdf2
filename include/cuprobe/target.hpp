/// What an image was built for.
#pragma once

#include <ostream>
#include <string>

#include <cuprobe/export.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// The form that an image's code has.
enum class ImageKind {
  cubin,            ///< Machine code.
  ptx,              ///< Text that the driver compiles at load time.
  lto,              ///< Input for a linker; the driver does not load it.
  relocatable_ptx,  ///< Input for nvJitLink, from `nvcc --relocatable-ptx`.
  tile,             ///< Tile IR, from `nvcc --enable-tile`.
  unknown,          ///< A kind that this version cannot read.
};

/// The letter after an architecture, from the widest reach to the narrowest.
enum class Suffix {
  none,
  family,        ///< `f`: later minors of the same family only.
  architecture,  ///< `a`: that one capability only.
  /// The same, but only the PTX's text says so. The driver picks it as if it were plain, and then
  /// cannot compile it for a later GPU.
  architecture_in_text,
};

/// What an image was built for.
struct Target {
  ImageKind kind = ImageKind::cubin;
  Capability capability;
  Suffix suffix = Suffix::none;

  friend bool operator==(const Target& a, const Target& b) {
    return a.kind == b.kind && a.capability == b.capability && a.suffix == b.suffix;
  }
  friend bool operator!=(const Target& a, const Target& b) { return !(a == b); }
  /// By kind, then oldest first.
  friend bool operator<(const Target& a, const Target& b) {
    if (a.kind != b.kind) return a.kind < b.kind;
    return a.capability != b.capability ? a.capability < b.capability : a.suffix < b.suffix;
  }
};

/// As nvcc spells it: "sm_90a", "compute_80", "lto_80".
CUPROBE_API std::string to_string(const Target& target);
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Target& target) {
  return out << to_string(target);
}
/// The enumerator's name.
CUPROBE_API const char* to_string(ImageKind kind);
CUPROBE_API const char* to_string(Suffix suffix);

}  // namespace cuprobe
