// Loads PTX and launches a kernel through the Driver API. It needs cuda.h but links no CUDA, so it
// starts on any machine, and says why not where there is no GPU.
//   c++ -std=c++17 -I/usr/local/cuda/include launch_ptx.cpp cuprobe.cpp
#include <cuda.h>

#include <array>
#include <cstdlib>
#include <iostream>

#if __has_include("cuprobe.hpp")
#include "cuprobe.hpp"
#else  // An installed library serves too.
#include <cuprobe/cuprobe.hpp>
#endif

// out[threadIdx.x] = threadIdx.x * threadIdx.x
constexpr const char* kPtx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry squares(.param .u64 out) {
  .reg .u32 index, square;
  .reg .u64 address;
  ld.param.u64 address, [out];
  cvta.to.global.u64 address, address;
  mov.u32 index, %tid.x;
  mul.lo.u32 square, index, index;
  mad.wide.u32 address, index, 4, address;
  st.global.u32 [address], square;
  ret;
})";

void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  std::cerr << call << " gave error " << status << '\n';
  std::exit(1);
}
#define CU(name, ...) check(CUPROBE_DRIVER_CALL(*api, name)(__VA_ARGS__), #name)

int main() {
  const auto api = cuprobe::open_driver();
  if (!api) {
    std::cerr << "No kernel can run here: " << api.error() << '\n';
    return 1;
  }
  CUdevice device = 0;
  CUcontext context = nullptr;
  CU(cuDeviceGet, &device, 0);
  CU(cuDevicePrimaryCtxRetain, &context, device);
  CU(cuCtxSetCurrent, context);

  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CU(cuModuleLoadData, &module, kPtx);
  CU(cuModuleGetFunction, &kernel, module, "squares");

  std::array<unsigned, 8> squares{};
  CUdeviceptr memory = 0;
  std::array<void*, 1> arguments{&memory};
  CU(cuMemAlloc, &memory, sizeof squares);
  CU(cuLaunchKernel, kernel, 1, 1, 1, squares.size(), 1, 1, 0, nullptr, arguments.data(), nullptr);
  CU(cuMemcpyDtoH, squares.data(), memory, sizeof squares);
  for (const unsigned square : squares) std::cout << square << '\n';

  CU(cuMemFree, memory);
  CU(cuModuleUnload, module);
  CU(cuDevicePrimaryCtxRelease, device);
}
