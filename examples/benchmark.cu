// A benchmark that names its GPU, and says whether it measures native code.
//   nvcc -std=c++17 -arch=sm_90 benchmark.cu cuprobe.cpp
#include <cstdio>

#if __has_include("cuprobe.hpp")
#include "cuprobe.hpp"
#else  // An installed library serves too.
#include <cuprobe/cuprobe.hpp>
#endif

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
