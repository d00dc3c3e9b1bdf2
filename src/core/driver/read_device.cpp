// Fills in a Device from the driver's answers, and derives the figures that it does not give.
#include "core/driver/read_device.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/device.hpp>
#include <cuprobe/flag.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

#include "core/base/log.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/api.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

using A = Attribute;

constexpr Attribute kAttributes[] = {
#define CUPROBE_ATTRIBUTE(id, name) A::name,
#include "core/nvidia/attributes.inc"
#undef CUPROBE_ATTRIBUTE
};

/// Their names in the same order, each before a space. One text needs no table of addresses.
constexpr std::string_view kAttributeNames =
#define CUPROBE_ATTRIBUTE(id, name) #name " "
#include "core/nvidia/attributes.inc"
#undef CUPROBE_ATTRIBUTE
    ;

constexpr Attribute kAttributesOfLine[] = {A::COMPUTE_CAPABILITY_MAJOR, A::COMPUTE_CAPABILITY_MINOR,
                                           A::MULTIPROCESSOR_COUNT,     A::INTEGRATED,
                                           A::MEMORY_CLOCK_RATE,        A::GLOBAL_MEMORY_BUS_WIDTH};

template <class T>
struct Field {
  T Device::*member;
  Attribute attribute;
};

/// A driver answers 0 for one of these where it does not know.
constexpr Field<std::optional<int>> kMeasures[] = {
    {&Device::sm_count, A::MULTIPROCESSOR_COUNT},
    {&Device::core_clock_khz, A::CLOCK_RATE},
    {&Device::warp_size, A::WARP_SIZE},
    {&Device::registers_per_block, A::MAX_REGISTERS_PER_BLOCK},
    {&Device::max_threads_per_block, A::MAX_THREADS_PER_BLOCK},
    {&Device::max_threads_per_sm, A::MAX_THREADS_PER_MULTIPROCESSOR},
    {&Device::single_to_double_ratio, A::SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
    {&Device::constant_memory_bytes, A::TOTAL_CONSTANT_MEMORY},
    {&Device::shared_memory_per_block_bytes, A::MAX_SHARED_MEMORY_PER_BLOCK},
    {&Device::shared_memory_per_sm_bytes, A::MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
    {&Device::l2_cache_bytes, A::L2_CACHE_SIZE},
    {&Device::memory_clock_khz, A::MEMORY_CLOCK_RATE},
    {&Device::memory_bus_width_bits, A::GLOBAL_MEMORY_BUS_WIDTH},
    {&Device::max_pitch_bytes, A::MAX_PITCH},
    {&Device::texture_alignment_bytes, A::TEXTURE_ALIGNMENT},
    {&Device::max_texture_1d, A::MAXIMUM_TEXTURE1D_WIDTH},
};

constexpr Field<Flag> kFlags[] = {
    {&Device::integrated, A::INTEGRATED},
    {&Device::concurrent_kernels, A::CONCURRENT_KERNELS},
    {&Device::kernel_time_limit, A::KERNEL_EXEC_TIMEOUT},
    {&Device::ecc_enabled, A::ECC_ENABLED},
    {&Device::unified_addressing, A::UNIFIED_ADDRESSING},
    {&Device::managed_memory, A::MANAGED_MEMORY},
    {&Device::can_map_host_memory, A::CAN_MAP_HOST_MEMORY},
};

struct Answers {
  std::map<Attribute, int> values;

  std::optional<int> get(Attribute attribute) const {
    const auto found = values.find(attribute);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
  }
  std::optional<int> positive(Attribute attribute) const {
    return get(attribute) > 0 ? get(attribute) : std::nullopt;
  }
  template <class... Axes>
  std::optional<std::array<int, sizeof...(Axes)>> extents(Axes... axes) const {
    if ((!positive(axes) || ...)) return std::nullopt;
    return std::array{*get(axes)...};
  }
};

void fill_fields(const Answers& answers, Device& device) {
  for (const auto& field : kMeasures) device.*field.member = answers.positive(field.attribute);
  for (const auto& field : kFlags) {
    if (const auto value = answers.get(field.attribute)) device.*field.member = *value != 0;
  }
  device.copy_engines = answers.get(A::ASYNC_ENGINE_COUNT);
  device.max_block_size =
      answers.extents(A::MAX_BLOCK_DIM_X, A::MAX_BLOCK_DIM_Y, A::MAX_BLOCK_DIM_Z);
  device.max_grid_size = answers.extents(A::MAX_GRID_DIM_X, A::MAX_GRID_DIM_Y, A::MAX_GRID_DIM_Z);
  device.max_texture_2d = answers.extents(A::MAXIMUM_TEXTURE2D_WIDTH, A::MAXIMUM_TEXTURE2D_HEIGHT);
  device.max_texture_3d = answers.extents(A::MAXIMUM_TEXTURE3D_WIDTH, A::MAXIMUM_TEXTURE3D_HEIGHT,
                                          A::MAXIMUM_TEXTURE3D_DEPTH);
  const auto mode = answers.get(A::COMPUTE_MODE);
  if (mode >= 0 && mode <= static_cast<int>(ComputeMode::exclusive_process)) {
    device.compute_mode = static_cast<ComputeMode>(*mode);
  }
  const auto first = answers.positive(A::COMPUTE_CAPABILITY_MAJOR);
  const auto second = answers.get(A::COMPUTE_CAPABILITY_MINOR);
  if (first && second >= 0) device.compute_capability = Capability{*first, *second};
}

void derive_figures(Device& device) {
  if (const auto* row =
          device.compute_capability ? find_architecture(*device.compute_capability) : nullptr) {
    if (row->name != nullptr) device.architecture = row->name;
    if (row->cores_per_sm != 0) device.cores_per_sm = row->cores_per_sm;
  }
  if (device.cores_per_sm && device.sm_count) {
    const std::int64_t total = std::int64_t{*device.cores_per_sm} * *device.sm_count;
    if (total <= std::numeric_limits<int>::max()) device.total_cores = static_cast<int>(total);
  }
  if (device.integrated == false && device.memory_clock_khz && device.memory_bus_width_bits) {
    // Two transfers a clock.
    device.peak_bandwidth_gbs =
        2.0 * *device.memory_clock_khz * *device.memory_bus_width_bits / 8e6;
  }
}

std::optional<std::string> read_text(const EntryPoint<char*, int, int>& call, int handle) {
  std::array<char, kTextBytes + 1> text{};
  if (!call || call(text.data(), kTextBytes, handle) != status::SUCCESS) {
    return std::nullopt;
  }
  return text.data();
}

std::optional<std::string> read_uuid(const Api& api, int handle, const std::string& name) {
  const auto ask = [&](const EntryPoint<Uuid*, int>& call) {
    Uuid bytes{};
    const bool answered = call && call(&bytes, handle) == status::SUCCESS;
    return answered ? std::optional(bytes) : std::nullopt;
  };
  const auto card = ask(api.card_uuid);
  const auto instance = ask(api.instance_uuid);
  // A slice has a name like "NVIDIA A100-SXM4-40GB MIG 1g.5gb". The card's UUID does not name it.
  const bool is_slice = contains(name, " MIG ") || (card && instance && *card != *instance);
  if (!instance && (is_slice || !card)) return std::nullopt;
  const Uuid& bytes = instance ? *instance : *card;
  std::string text = is_slice ? "MIG" : "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += hex_byte(bytes[i]);
  }
  return text;
}

std::optional<std::vector<int>> read_peers(const Api& api, int handle, int index, int count) {
  std::vector<int> peers;
  for (int other = 0; other < count; ++other) {
    if (other == index) continue;
    int peer = 0;
    int reachable = 0;
    if (!api.can_access_peer || api.device(&peer, other) != status::SUCCESS ||
        api.can_access_peer(&reachable, handle, peer) != status::SUCCESS) {
      return std::nullopt;
    }
    if (reachable != 0) peers.push_back(other);
  }
  return peers;
}

}  // namespace

Result<Device> read_device(const Api& api, int index, int count, Detail detail) {
  int handle = 0;
  if (const int code = api.device(&handle, index); code != status::SUCCESS) {
    return Error{ErrorCode::unavailable, "",
                 cat("cuDeviceGet gave ", status_name(code), " for device ", index)};
  }
  Device device;
  device.index = index;
  device.name = read_text(api.name, handle).value_or("");
  device.uuid = read_uuid(api, handle, device.name);
  device.pci_bus_id = read_text(api.pci_bus_id, handle);
  if (detail == Detail::all) device.peers = read_peers(api, handle, index, count);
  if (std::size_t bytes = 0; api.total_memory(&bytes, handle) == status::SUCCESS && bytes > 0) {
    device.total_memory_bytes = bytes;
  }
  Answers answers;
  const std::vector<std::string_view> names = split(kAttributeNames, ' ');
  for (std::size_t i = 0; i < std::size(kAttributes); ++i) {
    const Attribute attribute = kAttributes[i];
    if (detail == Detail::line && !includes(kAttributesOfLine, attribute)) continue;
    int value = 0;
    if (const int code = api.attribute(&value, static_cast<int>(attribute), handle); code != 0) {
      log::debug("device ", index, ": attribute ", names[i], " gave ", status_name(code));
      continue;
    }
    answers.values[attribute] = value;
    device.attributes.emplace(lower(names[i]), value);
  }
  fill_fields(answers, device);
  derive_figures(device);
  return device;
}

}  // namespace cuprobe
