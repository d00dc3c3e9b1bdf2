// A benchmark that names its GPU, and says whether it measures native code.
//   nvcc -arch=sm_90 benchmark.cu $(pkg-config --cflags --libs cuprobe)
#include <cstdio>

#include <cuprobe/cuprobe.hpp>

__global__ void scale(float* values, float factor) {
  values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

int main() {
  std::puts(cuprobe::header_line().c_str());

  constexpr int kThreads = 256;
  constexpr int kBlocks = 1 << 18;
  constexpr int kRounds = 100;
  constexpr size_t kBytes = sizeof(float) * kThreads * kBlocks;
  float* values = nullptr;
  cudaError_t status = cudaMalloc(&values, kBytes);
  if (status == cudaSuccess) {
    scale<<<kBlocks, kThreads>>>(values, 0);  // The first launch pays for any JIT.
    status = cudaGetLastError();
  }
  if (status != cudaSuccess) {
    std::printf("launch failed: %s\n", cudaGetErrorString(status));
    return 1;
  }

  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventRecord(start);
  for (int round = 0; round < kRounds; ++round) scale<<<kBlocks, kThreads>>>(values, 2);
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, stop);
  std::printf("scale: %.0f GB/s\n", 2.0 * kBytes * kRounds / milliseconds / 1e6);
}
