// For each line on stdin, prints the microseconds that one launch took in a batch of them.
#include <chrono>
#include <cstdio>

__global__ void empty_kernel() {}

int main() {
  constexpr int kBatch = 500;  // Fewer than the driver's queue holds, so the GPU is not waited for.
  while (std::getchar() != EOF) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kBatch; ++i) empty_kernel<<<1, 1>>>();
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    std::printf("%f\n", took.count() / kBatch);
    std::fflush(stdout);
  }
}
