// How the program comes to call us. It has three ways to a call of the driver: dlsym,
// cuGetProcAddress, and linking. Each is left to give its usual answer, which is then wrapped. So
// the program's own loader decides which libcuda it gets, if any, and which calls that has.
#include <dlfcn.h>

#include <atomic>
#include <utility>

#include "tool/watch/driver_calls.hpp"
#include "tool/watch/recorder.hpp"

namespace cuprobe::watch {
namespace {

constexpr int kNotFound = 500;

#define CUPROBE_WATCHED(symbol, action, ...) Call{#symbol, Action::action, __VA_ARGS__},
constexpr Call kCalls[] = {
#include "tool/watch/calls.inc"
    Call{"cuGetExportTable", Action::none, kAbsent, kAbsent},
};
#undef CUPROBE_WATCHED

/// Who asks for these shows which CUDA runtime it holds.
constexpr const char* kRecordedRequests[] = {"cuGetExportTable", "cuModuleLoadFatBinary",
                                             "cuLibraryLoadData"};

const Call* find_call(const char* symbol) {
  // Sanitizers call dlsym before their strcmp works, so most names must be turned away by hand.
  if (symbol[0] != 'c' || symbol[1] != 'u' || symbol[2] < 'A' || symbol[2] > 'Z') return nullptr;
  for (const Call& call : kCalls) {
    if (std::strcmp(call.symbol, symbol) == 0) return &call;
  }
  return nullptr;
}

void* offer(const Call& call, void* real, const void* caller);

int dispatch(const Use& use) {
  if (use.call.action != Action::find_call) return forward_and_record(use);
  const int result = use.forward();
  auto* answer = static_cast<void**>(use.subject());
  if (result != 0 || use.text() == nullptr || answer == nullptr) return result;
  if (const Call* call = find_call(use.text())) *answer = offer(*call, *answer, use.caller);
  return result;
}

// One call can have several addresses: one for each version and each way to it. Each address that
// is handed out gets a slot, and a stand-in that knows that slot.

struct Slot {
  std::atomic<const Call*> call{nullptr};
  std::atomic<void*> real{nullptr};
};
constexpr std::size_t kSlots = 128;
std::array<Slot, kSlots> slots;
std::atomic<std::size_t> slots_taken{0};

[[gnu::noinline]] int through_slot(CUPROBE_PARAMETERS, const Slot& slot, const void* caller) {
  const auto real = reinterpret_cast<DriverFunction>(slot.real.load());
  return dispatch({*slot.call, real, {CUPROBE_ARGUMENTS}, caller});
}

template <std::size_t Index>
int stand_in(CUPROBE_PARAMETERS) {
  return through_slot(CUPROBE_ARGUMENTS, slots[Index], __builtin_return_address(0));
}

template <std::size_t... Indices>
constexpr std::array<DriverFunction, kSlots> make_stand_ins(std::index_sequence<Indices...>) {
  return {&stand_in<Indices>...};
}
constexpr auto kStandIns = make_stand_ins(std::make_index_sequence<kSlots>());

void* stand_in_for(const Call& call, void* real) {
  std::size_t index = 0;
  while (index < kSlots && (slots[index].real != real || slots[index].call != &call)) ++index;
  if (index == kSlots) index = slots_taken++;
  if (index >= kSlots) {
    count_lost_event();
    return real;
  }
  slots[index].call = &call;
  slots[index].real = real;
  return reinterpret_cast<void*>(kStandIns[index]);
}

[[gnu::noinline]] void record_request(const char* what, const void* caller) {
  const char* file = place_of(caller).file;
  if (file == own_path()) return;  // One stand-in has led to another.
  Path path;
  record(event_of(EventKind::asked), {what, full_path(file, path)});
}

/// What the program gets in place of `real`.
void* offer(const Call& call, void* real, const void* caller) {
  for (const char* symbol : kRecordedRequests) {
    if (std::strcmp(symbol, call.symbol) == 0) record_request(symbol, caller);
  }
  return real == nullptr || call.action == Action::none ? real : stand_in_for(call, real);
}

// Linking

/// Looks in a loaded file, and in the libraries that it needs.
void* find_through(const char* file, const char* symbol) {
  void* handle = file != nullptr ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* found = libc_dlsym()(handle, symbol);
  remember_driver(handle);
  dlclose(handle);
  return found;
}

/// What the loader would have bound the caller to.
void* find_linked(const char* symbol, const void* caller) {
  const KeepErrno keep_errno;
  before_calling_loader();
  // The library of an outer `cuprobe run` comes first.
  void* found = dlvsym(RTLD_NEXT, symbol, "CUPROBE_WATCH");
  if (found == nullptr) found = next_definition(symbol);
  if (found == nullptr) found = find_through(place_of(caller).file, symbol);
  // After a tail call, `caller` lies in some other file.
  void* in_driver = find_through("libcuda.so.1", symbol);
  remember_driver(RTLD_DEFAULT);
  return found != nullptr ? found : in_driver;
}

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

// dlsym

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

// With a single @, the loader binds a linked call to the symbol, but dlsym does not see it. A
// program that looks for the driver in that way thus finds none where there is none.
#define CUPROBE_WATCHED(symbol, ...)                                                          \
  extern "C" [[gnu::visibility("default")]] int cuprobe_linked_##symbol(CUPROBE_PARAMETERS) { \
    static Binding binding;                                                                   \
    return through_link(CUPROBE_ARGUMENTS, #symbol, binding, __builtin_return_address(0));    \
  }                                                                                           \
  asm(".symver cuprobe_linked_" #symbol ", " #symbol "@CUPROBE_WATCH");
#include "tool/watch/calls.inc"
#undef CUPROBE_WATCHED

extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  before_calling_loader();
  if (void* watched = find_watched(handle, name, __builtin_return_address(0))) return watched;
  // Must be a tail call: what RTLD_NEXT and RTLD_DEFAULT mean depends on the return address.
  return next_dlsym()(handle, name);
}

/// AddressSanitizer would otherwise refuse to start behind a preloaded library.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

}  // namespace cuprobe::watch
