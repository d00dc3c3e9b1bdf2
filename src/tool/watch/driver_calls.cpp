// Records what each watched call of the driver was given, and how it ended.
#include "tool/watch/driver_calls.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <ctime>

#include "tool/watch/basics.hpp"
#include "tool/watch/device_code.hpp"
#include "tool/watch/driver_queries.hpp"
#include "tool/watch/event.hpp"
#include "tool/watch/loaded_files.hpp"
#include "tool/watch/recorder.hpp"

namespace cuprobe::watch {
namespace {

/// Code is copied because its memory, or its file, may be gone by the end of the run. A file is
/// usually still there, so its code gives way to the code that has none.
constexpr std::uint64_t kCopyBudget = 512 << 20;
constexpr std::uint64_t kCopyBudgetWithFile = 64 << 20;
/// Only this many bytes are hashed of code that has a file, since its place tells most code apart.
constexpr std::uint64_t kBytesHashedWithFile = 64 << 10;

std::atomic<bool> saw_a_call{false};
std::atomic<bool> is_initialised{false};
std::atomic<EventId> variables_at_init{0};  ///< The driver reads them only then.

/// Maps each of the driver's handles to the event that gave it. Unloading is not watched, so where
/// the table is crowded, a new handle overwrites an old one.
class Handles {
 public:
  void set(const void* handle, EventId id) {
    const std::uint64_t key = reinterpret_cast<std::uintptr_t>(handle) << kIdBits;
    std::atomic<std::uint64_t>* bucket = &entries_[hash_of(&key, sizeof key) % kBuckets];
    for (std::size_t i = 0; i < kMostProbes; ++i) {
      std::uint64_t held = bucket[i];
      const bool may_take = held == 0 || (held ^ key) >> kIdBits == 0;
      if (may_take && bucket[i].compare_exchange_strong(held, key | id)) return;
    }
    *bucket = key | id;
  }
  EventId find(const void* handle) const {
    const std::uint64_t key = reinterpret_cast<std::uintptr_t>(handle) << kIdBits;
    const std::atomic<std::uint64_t>* bucket = &entries_[hash_of(&key, sizeof key) % kBuckets];
    for (std::size_t i = 0; i < kMostProbes; ++i) {
      if (const std::uint64_t held = bucket[i]; (held ^ key) >> kIdBits == 0) return held;
    }
    return 0;
  }

 private:
  static constexpr std::size_t kBuckets = 1 << 17;
  static constexpr std::size_t kMostProbes = 32;
  std::array<std::atomic<std::uint64_t>, kBuckets + kMostProbes> entries_{};
} modules, kernels;

/// The driver, or another preloaded library, may make one watched call from within another.
[[gnu::tls_model("initial-exec")]] thread_local bool within_call = false;

/// Remembers the handles that a call has written to its first argument.
void remember_given(const Use& use, EventId id) {
  const auto* given = static_cast<const void* const*>(use.arguments[0]);
  if (given == nullptr) return;
  switch (use.call.action) {
    case Action::load_module:
    case Action::load_library:
    case Action::get_module: return modules.set(*given, id);
    case Action::get_kernel: return kernels.set(*given, id);
    case Action::list_kernels: {
      const auto room = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(use.arguments[1]));
      for (unsigned i = 0; i < room; ++i) kernels.set(given[i], id);
      return;
    }
    default: return;
  }
}

std::uint64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

/// Makes the call, puts its result into the event, and returns the nanoseconds that it took.
std::uint64_t timed(const Use& use, Event& event) {
  const std::uint64_t start = now_ns();
  event.action = use.call.action;
  event.result = use.forward();
  return now_ns() - start;
}

/// This is not inlined, so that its buffers are off the stack while the driver compiles.
[[gnu::noinline]] EventId record_loading(const Use& use, const char* file, const Event& event) {
  Path file_buffer;
  Path caller_buffer;
  if (use.text() == nullptr) {
    file = full_path(file, file_buffer);
  } else if (realpath(file, file_buffer.data()) != nullptr) {
    file = file_buffer.data();
  }
  return record(event, {file, full_path(place_of(use.caller).file, caller_buffer)});
}

int load(const Use& use) {
  const Code code(use);
  const Place place = use.text() != nullptr ? Place{use.text(), 0} : place_of(code.bytes);
  Event before = event_of(EventKind::loading, variables_at_init);
  if (before.parent == 0) before.parent = record_variables();
  before.action = use.call.action;
  before.is_device_link = code.is_device_link;
  before.offset = place.offset;
  std::copy_n(code.bytes, std::min(code.size, before.head.size()), before.head.data());
  describe_platform(before);
  Event after = event_of(EventKind::loaded, record_loading(use, place.file, before));
  add_one(after.parent);

  const std::uint64_t nanoseconds = timed(use, after);
  // A cubin that the driver has accepted needs no copy, and Triton and XLA load thousands of them.
  const bool is_accepted_cubin = after.result == 0 && after.action != Action::load_library &&
                                 starts_with(before.head.data(), ELFMAG);
  const bool needs_copy = !is_accepted_cubin && code.size > 0;
  const bool has_file = place.file != nullptr;
  if (needs_copy) {
    after.content = hash_of_code(
        code.bytes, std::min(code.size, has_file ? kBytesHashedWithFile : kCopyBudget));
  }
  const EventId id = record(after);
  subtract_one(after.parent);
  if (add_one(id, nanoseconds) == 0 && needs_copy) {
    keep_copy(code.bytes, code.size, has_file ? kCopyBudgetWithFile : kCopyBudget, id);
  }
  if (after.result == 0) remember_given(use, id);
  return after.result;
}

int look_up(const Use& use) {
  const bool is_by_kernel = use.call.action == Action::get_function;
  Event event = event_of(EventKind::looked_up);
  const std::uint64_t nanoseconds = timed(use, event);
  event.parent = (is_by_kernel ? kernels : modules).find(use.subject());
  // The room that is left is kept for loads and failures.
  const bool drops_name = event.result == 0 && is_crowded();
  const EventId id = record(event, {drops_name ? nullptr : use.text()});
  // Lazy loading may put its work off to a lookup, but only to the first after each load.
  const bool is_first = count_of(id) < std::max(count_of(event.parent), 1U);
  if (is_first || event.result != 0) add_one(id, is_first ? nanoseconds : 0);
  if (event.result == 0) remember_given(use, id);
  return event.result;
}

int initialise(const Use& use) {
  record_new_libraries();  // Each CUDA runtime in the process calls cuInit for itself.
  if (is_initialised) return use.forward();
  if (variables_at_init == 0) variables_at_init = record_variables();
  Event event = event_of(EventKind::initialised, variables_at_init);
  event.result = use.forward();
  is_initialised = event.result == 0;
  // A library that stands before the driver may have opened it only now.
  if (driver_file() == nullptr) remember_driver(reinterpret_cast<const void*>(use.real));
  Path path;
  add_one(record(event, {full_path(driver_file(), path)}));
  return event.result;
}

/// A library that was opened with RTLD_DEEPBIND reaches the driver without passing us.
[[gnu::destructor]] void notice_bypass() {
  if (saw_a_call || is_fork() || !is_driver_initialised()) return;
  Path program;
  record(event_of(EventKind::bypassed), {full_path("", program)});
}

}  // namespace

int forward_and_record(const Use& use) {
  saw_a_call.store(true, std::memory_order_relaxed);
  if (within_call) return use.forward();
  within_call = true;
  int result = 0;
  switch (use.call.action) {
    case Action::initialise: result = initialise(use); break;
    case Action::load_module:
    case Action::load_library:
    case Action::add_to_link: result = load(use); break;
    default: result = look_up(use);
  }
  within_call = false;
  return result;
}

}  // namespace cuprobe::watch
