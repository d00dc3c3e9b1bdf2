/// A package, and its verdict. In the survey library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/units.hpp>

namespace cuprobe {

/// Whose metadata describes a package.
enum class PackageKind { python, conda, debian };

/// A wheel, a conda or Debian package, or one installed distribution.
struct Package {
  std::string name;
  std::string version;
  PackageKind kind = PackageKind::python;
  /// What the paths of its files start with: "dist/a.whl!", or a `site-packages/` folder.
  std::string location;
  bool installed = true;  ///< False for an archive, which its builder may be testing.
};

/// What happens to a package on one GPU and driver.
enum class PackageVerdict {
  runs,     ///< All of its code loads.
  limited,  ///< Its core loads. What does not is for other GPUs, or is an alternative.
  fails,    ///< Its core does not load.
  unknown,  ///< The bytes or the rules do not settle it.
};

/// The enumerators' names, as in JSON.
CUPROBE_API const char* to_string(PackageKind kind);
CUPROBE_API const char* to_string(PackageVerdict verdict);

/// One package on one column of a CheckReport. Files are indexes in CheckReport::files.
struct PackageOutcome {
  PackageVerdict verdict = PackageVerdict::unknown;
  bool passed = false;  ///< Under the Policy.
  Concern concern = Concern::undecided;
  std::string reason;                  ///< One line that names the package and the GPU.
  std::optional<Cause> cause;          ///< Of the failure, the doubt or the JIT.
  std::optional<Fix> fix;              ///< With compiler flags only where it is not installed.
  std::optional<std::string> command;  ///< One shell line that carries the fix out.
  std::optional<CudaVersion> driver;   ///< The column's, or the one that was assumed for it.
  std::optional<CudaVersion> oldest_driver;  ///< The oldest on which the verdict holds.
  std::vector<std::size_t> at_fault;         ///< The files for which it does not pass.
  std::vector<std::size_t> unavailable;      ///< Those in which some or all code does not load.
  std::uint64_t jit_ptx_bytes = 0;  ///< The PTX that the driver compiles if all of it is used.
};

/// One package with device code, on every column.
struct CheckedPackage {
  Package package;

  std::vector<std::size_t> files;
  std::vector<PackageOutcome> outcomes;  ///< One for each column.
};

}  // namespace cuprobe
