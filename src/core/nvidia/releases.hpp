// What NVIDIA has released. A new capability or CUDA version is one row in releases.cpp.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

struct ArchitectureRow {
  Capability capability;
  const char* name;  ///< Null where not known.
  int cores_per_sm;  ///< 0 where not known.
  CudaVersion first_driver;
  bool tegra;  ///< Promised no cubin compatibility with desktop parts.
};

/// Oldest first.
std::vector<ArchitectureRow> architecture_rows();
/// Null for a capability that is newer than the table.
const ArchitectureRow* find_architecture(Capability capability);

/// Thor is one too, although it runs a desktop GPU's code.
inline bool is_jetson(Capability capability) {
  const ArchitectureRow* row = find_architecture(capability);
  return (row != nullptr && row->tegra) || capability == Capability{11, 0};
}

/// Whether the GPU is a Jetson whose last JetPack has an older CUDA than `driver`. The boards
/// before Xavier end with JetPack 4, and Xavier with JetPack 5.
inline bool is_past_last_jetpack(Capability gpu, CudaVersion driver) {
  if (!is_jetson(gpu) || gpu.major > 7) return false;
  return driver > (gpu.major == 7 ? CudaVersion{11, 4} : CudaVersion{10, 2});
}

/// No older driver knows a GPU. For one that is not listed, the bound of its nearest generation.
CudaVersion earliest_driver_for(Capability gpu);
/// The last driver that NVIDIA lists for a GPU; empty while it is still supported.
std::optional<CudaVersion> last_driver_for(Capability gpu);
/// The oldest nvcc that builds a target.
std::optional<CudaVersion> first_toolkit_for(const Target& target);
/// The last major version of nvcc that builds it; empty while it is still supported.
std::optional<int> last_toolkit_major_for(Capability capability);

/// The oldest CUDA that knows a PTX version; empty where it is newer than the table.
std::optional<CudaVersion> first_cuda_for(PtxVersion version);
/// The toolkit that writes a PTX version; empty where several do.
std::optional<CudaVersion> toolkit_that_writes(PtxVersion version);
/// The oldest driver that takes the PTX that a toolkit writes: 12.5 for 12.6.
CudaVersion first_driver_for_ptx_of(CudaVersion toolkit);
CudaVersion newest_known_cuda();

/// "CUDA 12.4 (R550)".
std::string driver_name(CudaVersion version);
/// The same for a GPU. A Jetson's driver comes with JetPack, and has no such release.
inline std::string driver_name(CudaVersion version, Capability gpu) {
  return is_jetson(gpu) ? "CUDA " + to_string(version) : driver_name(version);
}
/// The Linux driver release that brought a CUDA version: 550 for 12.4.
std::optional<int> driver_release(CudaVersion version);

/// Empty for a release outside the table.
std::optional<CudaVersion> cuda_of_release(int release);

constexpr CudaVersion kFirstCudaWithZstd{12, 4};
constexpr CudaVersion kFirstCudaWithFamilies{12, 9};

/// 9.0 for the 90 of "sm_90".
constexpr Capability capability_from_number(int number) { return {number / 10, number % 10}; }
/// "sm_90" for 9.0.
std::string sm_name(Capability capability);

/// "90a" for sm_90a.
std::string target_number(const Target& target);
/// Removes a leading "90a" from `text`.
std::optional<Target> consume_target(std::string_view& text, ImageKind kind);

/// A `CUresult`. The names are cuda.h's, without the prefix.
namespace status {
constexpr int SUCCESS = 0;  // NOLINT(readability-identifier-naming)
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a constant.
#define CUPROBE_STATUS(value, name, usual_cause) constexpr int name = value;
#include "core/nvidia/statuses.inc"
#undef CUPROBE_STATUS
}  // namespace status

/// "error 803 (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)".
std::string status_name(int code);
/// The same, with its usual cause.
std::string explain_status(int code);

}  // namespace cuprobe
