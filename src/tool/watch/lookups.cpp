// Stands in for dlsym, through which the CUDA runtime finds the driver's calls.
#include <dlfcn.h>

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

Definition<void*(void*, const char*)> next_dlsym{next_definition, "dlsym"};

/// Another library's dlopen may look up libc's on its way there. The open has not ended by then.
bool is_within_dlopen(void* handle, const char* symbol) {
  return handle == RTLD_NEXT && matches(symbol, "dlopen", Match::whole);
}

/// Returns what the program gets for a watched call. Null leaves the answer to the next dlsym.
[[gnu::noinline]] void* find_watched(void* handle, const char* symbol, const void* caller) {
  const Call* call = find_call(symbol);
  if (call == nullptr) return nullptr;
  if (handle == RTLD_NEXT) {  // Only libc can answer that for the caller.
    if (std::strstr(symbol, "Load") != nullptr) record_request("RTLD_NEXT", caller);
    return nullptr;
  }
  // A library that has a dlsym of its own may know its own calls by their return address.
  const char* next_file = place_of(reinterpret_cast<const void*>(next_dlsym.get())).file;
  if (place_of(caller).file == next_file) return nullptr;
  void* real = next_dlsym.get()(handle, symbol);
  // A plug-in also sees the libraries that it needs, and we do not.
  if (real == nullptr && handle == RTLD_DEFAULT) real = find_through(place_of(caller).file, symbol);
  if (real == nullptr && handle == RTLD_DEFAULT) return nullptr;  // There may be no driver at all.
  if (real != nullptr) remember_driver(real);
  return offer(*call, real, caller);
}

}  // namespace

CUPROBE_EXPORT void* dlsym(void* handle, const char* name) noexcept {
  if (!is_within_dlopen(handle, name)) before_calling_loader();
  if (void* watched = find_watched(handle, name, __builtin_return_address(0))) return watched;
  // This must be a tail call: what RTLD_NEXT and RTLD_DEFAULT mean depends on the return address.
  return next_dlsym.get()(handle, name);
}

}  // namespace cuprobe::watch
