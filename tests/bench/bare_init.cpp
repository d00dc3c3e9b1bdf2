// The least that any probe costs: dlopen and cuInit.
#include <dlfcn.h>

int main() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return 1;
  return reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0);
}
