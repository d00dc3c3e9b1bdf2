// The JSON keys of the records that are both written and read. Saved files depend on every one.
#pragma once

namespace cuprobe {

#define CUPROBE_FIELD(name) visit(#name, record.name)

template <class DriverRecord, class Visit>
void for_each_driver_field(DriverRecord& record, Visit visit) {
  CUPROBE_FIELD(state);
  CUPROBE_FIELD(reason);
  CUPROBE_FIELD(version);
  CUPROBE_FIELD(path);
  CUPROBE_FIELD(source);
  CUPROBE_FIELD(module_loading);
  CUPROBE_FIELD(cuda_error);
}

template <class DeviceRecord, class Visit>
void for_each_device_field(DeviceRecord& record, Visit visit) {
  CUPROBE_FIELD(index);
  CUPROBE_FIELD(name);
  CUPROBE_FIELD(uuid);
  CUPROBE_FIELD(pci_bus_id);
  CUPROBE_FIELD(compute_capability);
  CUPROBE_FIELD(architecture);
  CUPROBE_FIELD(integrated);
  CUPROBE_FIELD(driver_version);
  CUPROBE_FIELD(runtime_version);
  CUPROBE_FIELD(sm_count);
  CUPROBE_FIELD(cores_per_sm);
  CUPROBE_FIELD(total_cores);
  CUPROBE_FIELD(core_clock_khz);
  CUPROBE_FIELD(warp_size);
  CUPROBE_FIELD(registers_per_block);
  CUPROBE_FIELD(max_threads_per_block);
  CUPROBE_FIELD(max_threads_per_sm);
  CUPROBE_FIELD(max_block_size);
  CUPROBE_FIELD(max_grid_size);
  CUPROBE_FIELD(single_to_double_ratio);
  CUPROBE_FIELD(concurrent_kernels);
  CUPROBE_FIELD(copy_engines);
  CUPROBE_FIELD(kernel_time_limit);
  CUPROBE_FIELD(compute_mode);
  CUPROBE_FIELD(total_memory_bytes);
  CUPROBE_FIELD(constant_memory_bytes);
  CUPROBE_FIELD(shared_memory_per_block_bytes);
  CUPROBE_FIELD(shared_memory_per_sm_bytes);
  CUPROBE_FIELD(l2_cache_bytes);
  CUPROBE_FIELD(memory_clock_khz);
  CUPROBE_FIELD(memory_bus_width_bits);
  CUPROBE_FIELD(peak_bandwidth_gbs);
  CUPROBE_FIELD(ecc_enabled);
  CUPROBE_FIELD(unified_addressing);
  CUPROBE_FIELD(managed_memory);
  CUPROBE_FIELD(can_map_host_memory);
  CUPROBE_FIELD(max_pitch_bytes);
  CUPROBE_FIELD(texture_alignment_bytes);
  CUPROBE_FIELD(max_texture_1d);
  CUPROBE_FIELD(max_texture_2d);
  CUPROBE_FIELD(max_texture_3d);
  CUPROBE_FIELD(peers);
  CUPROBE_FIELD(attributes);
}

#undef CUPROBE_FIELD

}  // namespace cuprobe
