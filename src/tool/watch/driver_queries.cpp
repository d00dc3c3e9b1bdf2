// Asks the program's own driver about itself and its GPUs.
#include "tool/watch/driver_queries.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

#include "tool/watch/definitions.hpp"
#include "tool/watch/event.hpp"
#include "tool/watch/loaded_files.hpp"

namespace cuprobe::watch {
namespace {

constexpr int kNotInitialised = 3;
constexpr int kStubLibrary = 34;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

struct Queries {
  std::atomic<int (*)(int*)> driver_version{};
  std::atomic<int (*)(void**)> current_context{};
  std::atomic<int (*)(int*)> context_device{};
  std::atomic<int (*)(int*)> device_count{};
  std::atomic<int (*)(int*, int, int)> attribute{};
} queries;

template <class Function>
void find(void* handle, const char* symbol, std::atomic<Function>& function) {
  if (void* found = libc_dlsym()(handle, symbol)) function = reinterpret_cast<Function>(found);
}

template <class Function, class... Values>
bool ask(const std::atomic<Function>& function, Values... values) {
  return function != nullptr && function.load()(values...) == 0;
}

}  // namespace

void remember_driver(void* handle) {
  find(handle, "cuDriverGetVersion", queries.driver_version);
  find(handle, "cuCtxGetCurrent", queries.current_context);
  find(handle, "cuCtxGetDevice", queries.context_device);
  find(handle, "cuDeviceGetCount", queries.device_count);
  find(handle, "cuDeviceGetAttribute", queries.attribute);
  dlerror();  // The program would take a lookup of ours that failed for its own.
}

const char* driver_file() {
  return place_of(reinterpret_cast<const void*>(queries.driver_version.load())).file;
}

void describe_platform(Event& event) {
  ask(queries.driver_version, &event.driver_version);
  void* context = nullptr;
  const bool lacks_context = ask(queries.current_context, &context) && context == nullptr;
  int first = 0;
  int count = 1;
  if (lacks_context || !ask(queries.context_device, &first)) {
    first = 0;
    ask(queries.device_count, &count);
  }
  for (int i = 0; i < std::min<int>(count, event.gpus.size()); ++i) {
    int major = 0;
    int minor = 0;
    if (ask(queries.attribute, &major, kCapabilityMajor, first + i) &&
        ask(queries.attribute, &minor, kCapabilityMinor, first + i)) {
      event.gpus[i] = major * 10 + minor;
    }
  }
}

bool is_driver_initialised() {
  if (!has_loaded("libcuda.so")) return false;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver != nullptr) find(driver, "cuDeviceGetCount", queries.device_count);
  if (driver == nullptr || queries.device_count == nullptr) return false;
  int count = 0;
  const int result = queries.device_count.load()(&count);
  return result != kNotInitialised && result != kStubLibrary;
}

}  // namespace cuprobe::watch
