// Prints device 0 as the CUDA runtime sees it, under cuprobe's keys.
#include <iostream>

int attribute(cudaDeviceAttr which) {
  int value = -1;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

template <class T>
void field(const char* key, T value) {
  std::cout << '"' << key << "\": " << value << ",\n";
}

template <size_t N>
void list(const char* key, const int (&values)[N]) {
  std::cout << '"' << key << "\": [" << values[0];
  for (size_t i = 1; i < N; ++i) std::cout << ", " << values[i];
  std::cout << "],\n";
}

int main() {
  cudaDeviceProp device{};
  if (cudaGetDeviceProperties(&device, 0) != cudaSuccess) return 1;
  std::cout << "{\"name\": \"" << device.name << "\",\n";
  std::cout << "\"compute_capability\": \"" << device.major << '.' << device.minor << "\",\n";
  field("integrated", device.integrated);
  field("sm_count", device.multiProcessorCount);
  field("core_clock_khz", attribute(cudaDevAttrClockRate));
  field("warp_size", device.warpSize);
  field("registers_per_block", device.regsPerBlock);
  field("max_threads_per_block", device.maxThreadsPerBlock);
  field("max_threads_per_sm", device.maxThreadsPerMultiProcessor);
  list("max_block_size", device.maxThreadsDim);
  list("max_grid_size", device.maxGridSize);
  field("single_to_double_ratio", attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio));
  field("concurrent_kernels", device.concurrentKernels);
  field("copy_engines", device.asyncEngineCount);
  field("kernel_time_limit", attribute(cudaDevAttrKernelExecTimeout));
  field("compute_mode", attribute(cudaDevAttrComputeMode));
  field("total_memory_bytes", device.totalGlobalMem);
  field("constant_memory_bytes", device.totalConstMem);
  field("shared_memory_per_block_bytes", device.sharedMemPerBlock);
  field("shared_memory_per_sm_bytes", device.sharedMemPerMultiprocessor);
  field("l2_cache_bytes", device.l2CacheSize);
  field("memory_clock_khz", attribute(cudaDevAttrMemoryClockRate));
  field("memory_bus_width_bits", device.memoryBusWidth);
  field("ecc_enabled", device.ECCEnabled);
  field("unified_addressing", device.unifiedAddressing);
  field("managed_memory", device.managedMemory);
  field("can_map_host_memory", device.canMapHostMemory);
  field("max_pitch_bytes", device.memPitch);
  field("texture_alignment_bytes", device.textureAlignment);
  field("max_texture_1d", device.maxTexture1D);
  list("max_texture_2d", device.maxTexture2D);
  list("max_texture_3d", device.maxTexture3D);
  std::cout << "\"index\": 0}\n";
}
