// Finds the functions that this library stands in for.
#include "tool/watch/definitions.hpp"

#include <dlfcn.h>

#include <atomic>

#include "tool/watch/driver_queries.hpp"

namespace cuprobe::watch {
namespace {

/// The version that dlsym has had since the processor's first glibc, and that each later one keeps.
#if defined(__aarch64__)
constexpr const char* kFirstGlibc = "GLIBC_2.17";
#else
constexpr const char* kFirstGlibc = "GLIBC_2.2.5";
#endif

std::atomic<Dlsym> plain_dlsym{nullptr};

}  // namespace

Dlsym libc_dlsym() {
  if (plain_dlsym == nullptr) {
    plain_dlsym = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", kFirstGlibc));
  }
  return plain_dlsym;
}

void* next_definition(const char* symbol) { return libc_dlsym()(RTLD_NEXT, symbol); }

void* find_through(const char* file, const char* symbol) {
  void* handle = file != nullptr ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* found = libc_dlsym()(handle, symbol);
  remember_driver(handle);
  dlclose(handle);
  return found;
}

}  // namespace cuprobe::watch
