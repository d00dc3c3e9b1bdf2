/// One GPU, as a plain record.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/export.hpp>
#include <cuprobe/flag.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// Who may use a GPU. The values are the driver's.
enum class ComputeMode { shared = 0, exclusive_thread = 1, prohibited = 2, exclusive_process = 3 };

/// "shared", "exclusive_process" and so on.
CUPROBE_API const char* to_string(ComputeMode mode);

/// One GPU. Whatever the driver or our tables do not know is empty, never zero.
struct Device {
  int index = 0;  ///< CUDA's number, which can differ from nvidia-smi's.
  std::string name;
  std::optional<std::string> uuid;        ///< As nvidia-smi spells it.
  std::optional<std::string> pci_bus_id;  ///< "0000:00:06.0".
  std::optional<Capability> compute_capability;
  std::optional<std::string> architecture;  ///< "Hopper".
  Flag integrated;
  std::optional<CudaVersion> driver_version;
  std::optional<CudaVersion> runtime_version;  ///< Where the program has a CUDA runtime.

  std::optional<int> sm_count;
  std::optional<int> cores_per_sm;  ///< FP32 cores, from our table.
  std::optional<int> total_cores;
  std::optional<int> core_clock_khz;
  std::optional<int> warp_size;
  std::optional<int> registers_per_block;
  std::optional<int> max_threads_per_block;
  std::optional<int> max_threads_per_sm;
  std::optional<std::array<int, 3>> max_block_size;
  std::optional<std::array<int, 3>> max_grid_size;
  std::optional<int> single_to_double_ratio;
  Flag concurrent_kernels;
  std::optional<int> copy_engines;
  Flag kernel_time_limit;
  std::optional<ComputeMode> compute_mode;

  std::optional<std::uint64_t> total_memory_bytes;
  std::optional<int> constant_memory_bytes;
  std::optional<int> shared_memory_per_block_bytes;
  std::optional<int> shared_memory_per_sm_bytes;
  std::optional<int> l2_cache_bytes;
  std::optional<int> memory_clock_khz;
  std::optional<int> memory_bus_width_bits;
  /// Empty on integrated GPUs, whose clock and bus width do not describe their DRAM.
  std::optional<double> peak_bandwidth_gbs;
  Flag ecc_enabled;
  Flag unified_addressing;
  Flag managed_memory;
  Flag can_map_host_memory;
  std::optional<int> max_pitch_bytes;
  std::optional<int> texture_alignment_bytes;
  std::optional<int> max_texture_1d;
  std::optional<std::array<int, 2>> max_texture_2d;
  std::optional<std::array<int, 3>> max_texture_3d;
  std::optional<std::vector<int>> peers;  ///< The devices whose memory this one can access.

  /// Every attribute of `cuda.h` that the driver answered, under its enumerator in lower case
  /// without the prefix: "max_threads_per_block".
  std::map<std::string, int, std::less<>> attributes;
};

/// One line: the benchmark header without its part in square brackets.
CUPROBE_API std::string to_string(const Device& device);
CUPROBE_API std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace cuprobe
