// Writes the events of a run to the files beside this library. It reaches them by bare system
// calls, because another library may have replaced libc's, and those can cancel a thread.
#include "tool/watch/recorder.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <initializer_list>

#include "tool/watch/basics.hpp"
#include "tool/watch/event.hpp"
#include "tool/watch/loaded_files.hpp"

namespace cuprobe::watch {
namespace {

constexpr std::size_t kMostTexts = 7;

std::atomic<bool> started{false};
int first_pid = 0;
const char* first_search_path = nullptr;  ///< The loader reads LD_LIBRARY_PATH only at the start.
const char* library_path = "";
Path events_path;
Path copies_path;
Counters unshared_counters;
Counters* counters = &unshared_counters;

template <class T>
T fetch(const T& shared) {
  return __atomic_load_n(&shared, __ATOMIC_SEQ_CST);
}
template <class T, class Value>
void store(T& shared, Value value) {
  __atomic_store_n(&shared, value, __ATOMIC_SEQ_CST);
}

Meeting& meeting_of(int pid) { return counters->meetings[pid % counters->meetings.size()]; }
/// Packs a pid and its launch into one word, so that both are written at once.
std::uint64_t mark_of(int pid, EventId launch) {
  return static_cast<std::uint64_t>(pid) << kIdBits | launch;
}

int open_file(const Path& path, int flags) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path.data(), flags | O_CLOEXEC));
}

void name_beside_library(const char* name, Path& path) {
  const auto folder = static_cast<int>(base_name(library_path) - library_path);
  (void)std::snprintf(path.data(), path.size(), "%.*s%s", folder, library_path, name);
}

/// A write past the program's limit on file sizes would kill it.
bool may_grow_to(std::uint64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

/// The lock lasts as long as the mapping, so it tells cuprobe that a process is still watched.
void map_counters() {
  Path path;
  name_beside_library(kCountersFile, path);
  const int file = open_file(path, O_RDWR);
  if (file < 0) return;
  flock(file, LOCK_SH | LOCK_NB);
  void* shared = mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (shared != MAP_FAILED) counters = static_cast<Counters*>(shared);
  syscall(SYS_close, file);
}

/// Whatever needs this first calls it too, since other libraries' constructors run before ours.
[[gnu::constructor]] void start() {
  if (started.exchange(true)) return;
  const KeepErrno keep_errno;
  first_pid = getpid();
  first_search_path = variable_in(environ, "LD_LIBRARY_PATH=");
  library_path = own_object()->l_name;
  name_beside_library(kEventsFile, events_path);
  name_beside_library(kCopiesFile, copies_path);
  map_counters();
  __sync_bool_compare_and_swap(&counters->first_pid, 0, first_pid);
  store(meeting_of(first_pid).started, mark_of(first_pid, 0));
  stop_awaiting(first_pid, &Meeting::executing);
  stop_awaiting(first_pid, &Meeting::spawned);
}

/// Returns the whole entry, as in "NAME=value", or null.
const char* entry_in(char* const* environment, const char* name_and_equals) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (starts_with(*environment, name_and_equals)) return *environment;
  }
  return nullptr;
}

void append(const iovec* parts, std::size_t count, std::uint32_t size) {
  const KeepErrno keep_errno;
  const std::uint64_t end = __sync_add_and_fetch(&counters->event_bytes, size);
  const int file = end <= kMostEventBytes && may_grow_to(end) && counters != &unshared_counters
                       ? open_file(events_path, O_WRONLY | O_APPEND)
                       : -1;
  if (file < 0 || syscall(SYS_writev, file, parts, count) != size) count_lost_event();
  if (file >= 0) syscall(SYS_close, file);
}

}  // namespace

EventId record(Event event, std::initializer_list<const char*> texts) {
  start();
  std::uint64_t hash = hash_of(&event, sizeof event);
  event.size = sizeof event;
  std::array<iovec, kMostTexts + 1> parts{{{&event, sizeof event}}};
  std::size_t count = 1;
  for (const char* text : texts) {
    if (text == nullptr) text = "";
    parts[count] = {const_cast<char*>(text), std::strlen(text) + 1};
    hash = hash_of(text, parts[count].iov_len, hash);
    event.size += parts[count++].iov_len;
  }
  // The tallies are a hash table, and the event's id is its place there.
  for (event.id = static_cast<EventId>(hash);; ++event.id) {
    if (event.id == 0) continue;  // That id means no event.
    std::uint64_t& place = counters->tallies[event.id].hash;
    if (fetch(place) == 0 && fetch(counters->events) >= kMostEvents) break;
    if (fetch(place) == 0 && __sync_bool_compare_and_swap(&place, 0, hash)) {
      __sync_fetch_and_add(&counters->events, 1);
      append(parts.data(), count, event.size);
    }
    if (fetch(place) == hash) return event.id;
  }
  count_lost_event();
  return 0;
}

void count_lost_event() { __sync_fetch_and_add(&counters->lost_events, 1); }

bool is_crowded() {
  return fetch(counters->events) > kMostEvents / 2 ||
         fetch(counters->event_bytes) > kMostEventBytes / 2;
}

std::uint32_t add_one(EventId id, std::uint64_t nanoseconds) {
  EventTally& tally = counters->tallies[id];
  __sync_fetch_and_add(&tally.nanoseconds, nanoseconds);
  store(tally.last, __sync_add_and_fetch(&counters->clock, 1));
  return __sync_fetch_and_add(&tally.count, 1);
}

void subtract_one(EventId id) { __sync_fetch_and_sub(&counters->tallies[id].count, 1); }

std::uint32_t count_of(EventId id) { return fetch(counters->tallies[id].count); }

const char* variable_in(char* const* environment, const char* name_and_equals) {
  const char* entry = entry_in(environment, name_and_equals);
  return entry != nullptr ? entry + std::strlen(name_and_equals) : nullptr;
}

EventId this_process() {
  static std::atomic<EventId> known{0};
  if (known != 0) return known;
  start();
  Path program;
  return known = record(event_of(EventKind::process), {full_path("", program), first_search_path});
}

EventId record_variables() {
  const auto entry = [](const char* name_and_equals) { return entry_in(environ, name_and_equals); };
  return record(event_of(EventKind::variables, this_process()),
                {entry("CUDA_VISIBLE_DEVICES="), entry("CUDA_DEVICE_ORDER="),
                 entry("SLURM_JOB_ID="), entry("CUDA_FORCE_PTX_JIT="), entry("CUDA_FORCE_JIT="),
                 entry("CUDA_DISABLE_PTX_JIT="), entry("CUDA_DISABLE_JIT=")});
}

void await_start(int pid, std::uint64_t Meeting::*way, EventId launch) {
  add_one(launch);
  store(meeting_of(pid).*way, mark_of(pid, launch));
  // A spawned child may start before its parent gets here.
  if (way == &Meeting::spawned && fetch(meeting_of(pid).started) == mark_of(pid, 0)) {
    stop_awaiting(pid, way);
  }
}

void stop_awaiting(int pid, std::uint64_t Meeting::*way) {
  const std::uint64_t mark = fetch(meeting_of(pid).*way);
  const auto launch = static_cast<EventId>(mark);
  if (mark == mark_of(pid, launch) &&
      __sync_bool_compare_and_swap(&(meeting_of(pid).*way), mark, 0)) {
    subtract_one(launch);
  }
}

void keep_copy(const void* code, std::uint64_t size, std::uint64_t budget, EventId loaded) {
  const KeepErrno keep_errno;
  const std::uint64_t used = fetch(counters->copied_bytes);
  if (counters == &unshared_counters || size > budget || used > budget - size) return;
  Event event = event_of(EventKind::copied, loaded);
  event.offset = __sync_fetch_and_add(&counters->copied_bytes, size);
  event.content = size;
  const int file = may_grow_to(event.offset + size) ? open_file(copies_path, O_WRONLY) : -1;
  if (file < 0) return;
  // Where a damaged header claims too much, this fails; a read of our own would crash.
  if (syscall(SYS_pwrite64, file, code, size, event.offset) == static_cast<std::int64_t>(size)) {
    record(event);
  }
  syscall(SYS_close, file);
}

bool is_fork() { return started && getpid() != first_pid; }

bool can_record() {
  start();
  return syscall(SYS_faccessat, AT_FDCWD, events_path.data(), W_OK) == 0;
}

const char* own_path() {
  start();
  return library_path;
}

void record_new_libraries() {
  static std::atomic<std::uint64_t> seen_loads{0};
  if (is_fork()) return;
  visit_objects([](const dl_phdr_info& object) {
    // The program comes first in the list. The visit ends there if nothing new has been loaded.
    if (object.dlpi_name[0] == '\0') {
      return seen_loads.exchange(object.dlpi_adds) == object.dlpi_adds;
    }
    record(event_of(EventKind::holds, this_process()), {object.dlpi_name});
    return false;
  });
}

}  // namespace cuprobe::watch
