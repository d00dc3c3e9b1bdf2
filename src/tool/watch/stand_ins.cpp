// Wraps the addresses of the driver's calls.
#include "tool/watch/stand_ins.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <utility>

#include "tool/watch/basics.hpp"
#include "tool/watch/driver_calls.hpp"
#include "tool/watch/event.hpp"
#include "tool/watch/loaded_files.hpp"
#include "tool/watch/recorder.hpp"

namespace cuprobe::watch {
namespace {

#define CUPROBE_WATCHED(symbol, action, ...) Call{#symbol, Action::action, __VA_ARGS__},
constexpr Call kCalls[] = {
#include "tool/watch/calls.inc"
    Call{"cuGetExportTable", Action::none, kAbsent, kAbsent},
};
#undef CUPROBE_WATCHED

/// Which of these calls a file asks for shows which version of the CUDA runtime it holds.
constexpr const char* kRecordedRequests[] = {"cuGetExportTable", "cuModuleLoadFatBinary",
                                             "cuLibraryLoadData"};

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

/// "cuLinkAddData" and "cuLinkAddData_v2" name one function. They get one stand-in, since a library
/// may compare their addresses.
bool serves(const Slot& slot, const Call& call, const void* real) {
  if (slot.real != real) return false;
  const Call& other = *slot.call;
  return other.action == call.action && other.subject_at == call.subject_at &&
         other.text_at == call.text_at;
}

void* stand_in_for(const Call& call, void* real) {
  std::size_t index = 0;
  while (index < kSlots && !serves(slots[index], call, real)) ++index;
  if (index == kSlots) index = slots_taken++;
  if (index >= kSlots) {
    count_lost_event();
    return real;
  }
  slots[index].call = &call;
  slots[index].real = real;
  return reinterpret_cast<void*>(kStandIns[index]);
}

}  // namespace

const Call* find_call(const char* symbol) {
  if (!starts_with(symbol, "cu")) return nullptr;
  for (const Call& call : kCalls) {
    if (matches(symbol, call.symbol, Match::whole)) return &call;
  }
  return nullptr;
}

void* offer(const Call& call, void* real, const void* caller) {
  for (const char* symbol : kRecordedRequests) {
    if (std::strcmp(symbol, call.symbol) == 0) record_request(symbol, caller);
  }
  return real == nullptr || call.action == Action::none ? real : stand_in_for(call, real);
}

const void* unwrapped(const void* address) {
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (address == reinterpret_cast<const void*>(kStandIns[i])) return unwrapped(slots[i].real);
  }
  return address;
}

int dispatch(const Use& use) {
  if (use.call.action != Action::find_call) return forward_and_record(use);
  const int result = use.forward();
  auto* answer = static_cast<void**>(use.subject());
  if (result != 0 || use.text() == nullptr || answer == nullptr) return result;
  if (const Call* call = find_call(use.text())) *answer = offer(*call, *answer, use.caller);
  return result;
}

[[gnu::noinline]] void record_request(const char* what, const void* caller) {
  const char* file = place_of(caller).file;
  if (file == own_path()) return;  // One stand-in has led to another.
  Path path;
  record(event_of(EventKind::asked), {what, full_path(file, path)});
}

}  // namespace cuprobe::watch
