// Asks the program's own driver about itself and its GPUs.
#include "tool/watch/driver_queries.hpp"

#include <algorithm>
#include <atomic>

#include "tool/watch/basics.hpp"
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

constexpr const char* kDriverName = "libcuda.so.1";

template <class Function>
void find(const char* file, const char* symbol, std::atomic<Function>& function) {
  if (void* found = find_through(file, symbol)) function = reinterpret_cast<Function>(found);
}

template <class Function, class... Values>
bool ask(const std::atomic<Function>& function, Values... values) {
  return function != nullptr && function.load()(values...) == 0;
}

}  // namespace

void remember_driver(const void* call) {
  // The call may be another library's, which stands before the driver and need not see our queries.
  const char* file = place_of(call).file;
  const bool is_driver = file != nullptr && starts_with(base_name(file), "libcuda.so");
  if (!is_driver && find_through(kDriverName, "cuInit") != nullptr) file = kDriverName;
  find(file, "cuDriverGetVersion", queries.driver_version);
  find(file, "cuCtxGetCurrent", queries.current_context);
  find(file, "cuCtxGetDevice", queries.context_device);
  find(file, "cuDeviceGetCount", queries.device_count);
  find(file, "cuDeviceGetAttribute", queries.attribute);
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
  void* count_devices = find_through(kDriverName, "cuDeviceGetCount");
  if (count_devices == nullptr) return false;
  int count = 0;
  const int result = reinterpret_cast<int (*)(int*)>(count_devices)(&count);
  return result != kNotInitialised && result != kStubLibrary;
}

}  // namespace cuprobe::watch
