// Stands in for the calls of the driver that a program links, as Triton does.
#include <dlfcn.h>

#include <atomic>
#include <cstdint>

#include "tool/watch/basics.hpp"
#include "tool/watch/definitions.hpp"
#include "tool/watch/driver_calls.hpp"
#include "tool/watch/driver_queries.hpp"
#include "tool/watch/loaded_files.hpp"
#include "tool/watch/opens.hpp"
#include "tool/watch/stand_ins.hpp"

namespace cuprobe::watch {
namespace {

constexpr int kNotFound = 500;

/// Returns the function that the loader would have bound the caller to.
void* find_linked(const char* symbol, const void* caller) {
  const KeepErrno keep_errno;
  before_calling_loader();
  // The library of an outer `cuprobe run` comes first.
  void* found = libc_dlvsym.get()(RTLD_NEXT, symbol, "CUPROBE_WATCH");
  if (found == nullptr) found = libc_dlsym.get()(RTLD_NEXT, symbol);
  if (found == nullptr) found = find_through(place_of(caller).file, symbol);
  // After a tail call, `caller` lies in some other file.
  if (found == nullptr) found = find_through("libcuda.so.1", symbol);
  if (found != nullptr) remember_driver(found);
  return found;
}

/// Keeps the function that was found for a linked call, until some library is unloaded.
struct Binding {
  std::atomic<const Call*> call{nullptr};
  std::atomic<void*> real{nullptr};
  std::atomic<std::uint64_t> unloads{0};
};

[[gnu::noinline]] int through_link(CUPROBE_PARAMETERS, const char* symbol, Binding& binding,
                                   const void* caller) {
  const std::uint64_t unloads = unload_count();
  if (binding.real == nullptr || binding.unloads != unloads) {
    binding.call = find_call(symbol);
    binding.real = find_linked(symbol, caller);
    binding.unloads = unloads;
  }
  const auto real = reinterpret_cast<DriverFunction>(binding.real.load());
  return real != nullptr ? dispatch({*binding.call, real, {CUPROBE_ARGUMENTS}, caller}) : kNotFound;
}

}  // namespace

// With a single @, the loader binds a linked call to the symbol, but dlsym does not see it. A
// program that looks for the driver in that way thus finds none where there is none.
#define CUPROBE_WATCHED(symbol, ...)                                                       \
  CUPROBE_EXPORT int cuprobe_linked_##symbol(CUPROBE_PARAMETERS) {                         \
    static Binding binding;                                                                \
    return through_link(CUPROBE_ARGUMENTS, #symbol, binding, __builtin_return_address(0)); \
  }                                                                                        \
  asm(".symver cuprobe_linked_" #symbol ", " #symbol "@CUPROBE_WATCH");
#include "tool/watch/calls.inc"
#undef CUPROBE_WATCHED

}  // namespace cuprobe::watch
