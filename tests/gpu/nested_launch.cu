// Dynamic parallelism, which links the device runtime's container into a program.
__global__ void child() {}
__global__ void parent() { child<<<1, 1>>>(); }

int first() {
  parent<<<1, 1>>>();
  const cudaError_t launched = cudaGetLastError();
  return launched != cudaSuccess ? launched : cudaDeviceSynchronize();
}
