// Lays out every field of a device in readable units.
#include "core/driver/device_table.hpp"

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/device.hpp>
#include <cuprobe/text.hpp>

#include "core/base/text.hpp"

namespace cuprobe {
namespace {

const char* describe(ComputeMode mode) {
  return name_of(mode, "any number of processes can use it at once",
                 "only one thread can use it at a time", "no process can use it",
                 "only one process can use it at a time, with any number of threads");
}

template <class T>
std::string plain(const T& value) {
  return cat(value);
}
std::string plain(bool value) { return value ? "yes" : "no"; }
std::string plain(const std::string& value) { return printable(value); }
template <std::size_t N>
std::string plain(const std::array<int, N>& extents) {
  return join(extents, " x ");
}

std::string bytes(std::uint64_t count) {
  const std::string readable = format_bytes(count);
  return contains(readable, ".") ? cat(readable, " (", count, " bytes)") : readable;
}

std::string megahertz(int khz) { return cat(std::lround(khz / 1000.0), " MHz"); }

struct Table {
  void heading(std::string_view title) { text += cat("  ", title, '\n'); }

  template <class T, class Format>
  void row(std::string_view label, const std::optional<T>& value, Format format) {
    constexpr std::size_t kLabelWidth = 32;
    text += cat("    ", label, std::string(kLabelWidth - label.size(), ' '),
                value ? format(*value) : "unknown", '\n');
  }
  template <class T>
  void row(std::string_view label, const std::optional<T>& value) {
    row(label, value, [](const T& known) { return plain(known); });
  }
  void row(std::string_view label, const std::optional<bool>& value) { row<bool>(label, value); }

  std::optional<int> attribute(std::string_view name) const {
    const auto found = device.attributes.find(name);
    return found != device.attributes.end() ? std::optional(found->second) : std::nullopt;
  }
  void flag(std::string_view label, std::string_view name) {
    row(label, attribute(name), [](int value) { return plain(value != 0); });
  }
  void layered(std::string_view label, const std::string& prefix, bool has_height) {
    const auto width = attribute(prefix + "_width");
    const auto height = attribute(prefix + "_height");
    const auto layers =
        width && (height || !has_height) ? attribute(prefix + "_layers") : std::nullopt;
    row(label, layers, [&](int count) {
      return cat(*width, has_height ? cat(" x ", *height) : "", ", ", count, " layers");
    });
  }

  const Device& device;
  std::string text{};
};

void add_identity(const Device& device, Table& table) {
  table.heading("Identity");
  table.row("UUID", device.uuid);
  table.row("PCI domain:bus:device.function", device.pci_bus_id);
  table.row("Compute capability", device.compute_capability);
  table.row("Architecture", device.architecture);
  table.row("Integrated with host memory", device.integrated);
  table.row("CUDA driver version", device.driver_version);
  if (device.runtime_version) table.row("CUDA runtime version", device.runtime_version);
}

void add_compute(const Device& device, Table& table) {
  table.heading("Compute");
  table.row("Multiprocessors (SMs)", device.sm_count);
  table.row("CUDA cores per SM", device.cores_per_sm);
  table.row("CUDA cores in all", device.total_cores);
  table.row("Core clock", device.core_clock_khz, megahertz);
  table.row("Warp size", device.warp_size);
  table.row("Registers per block", device.registers_per_block);
  table.row("Max threads per block", device.max_threads_per_block);
  table.row("Max threads per SM", device.max_threads_per_sm);
  table.row("Max block size", device.max_block_size);
  table.row("Max grid size", device.max_grid_size);
  table.row("Single to double precision", device.single_to_double_ratio,
            [](int ratio) { return cat(ratio, ":1"); });
  table.row("Concurrent kernels", device.concurrent_kernels);
  table.flag("Concurrent copy and kernel", "gpu_overlap");
  table.row("Copy engines", device.copy_engines);
  table.row("Kernel run time limit", device.kernel_time_limit);
  table.flag("Compute preemption", "compute_preemption_supported");
  table.flag("Cooperative launch", "cooperative_launch");
  table.flag("Multi-device cooperative launch", "cooperative_multi_device_launch");
  table.row("Compute mode", device.compute_mode, [](ComputeMode mode) {
    return cat(mode, mode == ComputeMode::shared ? " (default): " : ": ", describe(mode));
  });
}

void add_memory(const Device& device, Table& table) {
  table.heading("Memory");
  table.row("Total global memory", device.total_memory_bytes, bytes);
  table.row("Constant memory", device.constant_memory_bytes, bytes);
  table.row("Shared memory per block", device.shared_memory_per_block_bytes, bytes);
  table.row("  with opt-in", table.attribute("max_shared_memory_per_block_optin"), bytes);
  table.row("Shared memory per SM", device.shared_memory_per_sm_bytes, bytes);
  table.row("L2 cache", device.l2_cache_bytes, bytes);
  table.row("Memory clock", device.memory_clock_khz, megahertz);
  table.row("Memory bus width", device.memory_bus_width_bits,
            [](int n) { return cat(n, " bits"); });
  table.row("Peak bandwidth", device.peak_bandwidth_gbs,
            [](double peak) { return cat(std::llround(peak), " GB/s"); });
  table.row("ECC enabled", device.ecc_enabled);
  table.row("Unified addressing (UVA)", device.unified_addressing);
  table.row("Managed memory", device.managed_memory);
  table.row("Maps page-locked host memory", device.can_map_host_memory);
  table.row("Max memory pitch", device.max_pitch_bytes, bytes);
  table.row("Texture alignment", device.texture_alignment_bytes, bytes);
  table.row("Surface alignment", table.attribute("surface_alignment"), bytes);
  table.row("Max 1D texture", device.max_texture_1d);
  table.row("Max 2D texture", device.max_texture_2d);
  table.row("Max 3D texture", device.max_texture_3d);
  table.layered("Max layered 1D texture", "maximum_texture1d_layered", false);
  table.layered("Max layered 2D texture", "maximum_texture2d_layered", true);
  table.row("Peer access to devices", device.peers,
            [](const std::vector<int>& peers) { return peers.empty() ? "none" : join(peers); });
}

}  // namespace

std::string to_table(const Device& device) {
  Table table{device};
  add_identity(device, table);
  add_compute(device, table);
  add_memory(device, table);
  return cat(device, '\n', table.text);
}

}  // namespace cuprobe
