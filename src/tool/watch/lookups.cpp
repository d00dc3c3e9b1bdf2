// Stands in for dlsym, through which the CUDA runtime finds the driver's calls.
#include <dlfcn.h>

#include <atomic>
#include <cstring>

#include "tool/watch/basics.hpp"
#include "tool/watch/definitions.hpp"
#include "tool/watch/driver_calls.hpp"
#include "tool/watch/driver_queries.hpp"
#include "tool/watch/loaded_files.hpp"
#include "tool/watch/opens.hpp"
#include "tool/watch/stand_ins.hpp"

namespace cuprobe::watch {
namespace {

std::atomic<Dlsym> following_dlsym{nullptr};

/// That of another preloaded library, or libc's.
Dlsym next_dlsym() {
  if (following_dlsym == nullptr)
    following_dlsym = reinterpret_cast<Dlsym>(next_definition("dlsym"));
  return following_dlsym;
}

[[gnu::noinline]] void* find_watched(void* handle, const char* symbol, const void* caller) {
  const Call* call = find_call(symbol);
  if (call == nullptr) return nullptr;
  if (handle == RTLD_NEXT) {  // Only libc can answer that for the caller.
    if (std::strstr(symbol, "Load") != nullptr) record_request("RTLD_NEXT", caller);
    return nullptr;
  }
  void* real = next_dlsym()(handle, symbol);
  // A plug-in also sees the libraries that it needs, and we do not.
  if (real == nullptr && handle == RTLD_DEFAULT) real = find_through(place_of(caller).file, symbol);
  if (real == nullptr && handle == RTLD_DEFAULT) return nullptr;  // There may be no driver at all.
  remember_driver(handle);
  return offer(*call, real, caller);
}

}  // namespace

CUPROBE_EXPORT void* dlsym(void* handle, const char* name) noexcept {
  before_calling_loader();
  if (void* watched = find_watched(handle, name, __builtin_return_address(0))) return watched;
  // Must be a tail call: what RTLD_NEXT and RTLD_DEFAULT mean depends on the return address.
  return next_dlsym()(handle, name);
}

}  // namespace cuprobe::watch
