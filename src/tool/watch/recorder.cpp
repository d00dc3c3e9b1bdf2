#include "tool/watch/recorder.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <ctime>

namespace cuprobe::watch {

// Files are reached by bare system calls: libc's may be replaced by another preloaded library, and
// are points at which a thread can be cancelled.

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
std::atomic<const link_map*> own_map{nullptr};

template <class T>
T fetch(const T& shared) {
  return __atomic_load_n(&shared, __ATOMIC_SEQ_CST);
}
template <class T, class Value>
void store(T& shared, Value value) {
  __atomic_store_n(&shared, value, __ATOMIC_SEQ_CST);
}

const link_map* own_object() {
  if (own_map == nullptr) {
    Dl_info info;
    void* map = nullptr;
    dladdr1(&own_map, &info, &map, RTLD_DL_LINKMAP);
    own_map = static_cast<const link_map*>(map);
  }
  return own_map;
}

Meeting& meeting_of(int pid) { return counters->meetings[pid % counters->meetings.size()]; }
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

/// The lock lasts as long as the mapping, so it tells the command that a process is still watched.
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

/// Also called by whatever needs it first, since other libraries' constructors run before ours.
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

/// "NAME=value", or null.
const char* entry_in(char* const* environment, const char* name_and_sign) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (starts_with(*environment, name_and_sign)) return *environment;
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

std::uint64_t hash_of(const void* bytes, std::size_t size, std::uint64_t hash) {
  const auto mix = [&](std::size_t at, std::size_t count) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(bytes) + at, count);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  std::size_t at = 0;
  for (; at + sizeof hash <= size; at += sizeof hash) mix(at, sizeof hash);
  mix(at, size - at);
  return hash;
}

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
  for (event.id = static_cast<EventId>(hash);; ++event.id) {
    if (event.id == 0) continue;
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

const char* variable_in(char* const* environment, const char* name_and_sign) {
  const char* entry = entry_in(environment, name_and_sign);
  return entry != nullptr ? entry + std::strlen(name_and_sign) : nullptr;
}

EventId this_process() {
  static std::atomic<EventId> known{0};
  if (known != 0) return known;
  start();
  Path program;
  return known = record(event_of(EventKind::process), {full_path("", program), first_search_path});
}

EventId record_variables() {
  const auto entry = [](const char* name_and_sign) { return entry_in(environ, name_and_sign); };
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

std::uint64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

namespace {

/// The version that dlsym has had since the processor's first glibc, and that each later one keeps.
#if defined(__aarch64__)
constexpr const char* kFirstGlibc = "GLIBC_2.17";
#else
constexpr const char* kFirstGlibc = "GLIBC_2.2.5";
#endif

std::atomic<Dlsym> plain_dlsym{nullptr};

/// Until `visit` returns true. The list of objects does not change meanwhile.
template <class Visit>
void visit_objects(Visit visit) {
  const auto call = [](dl_phdr_info* object, std::size_t, void* data) {
    return static_cast<int>((*static_cast<Visit*>(data))(*object));
  };
  dl_iterate_phdr(call, &visit);
}

}  // namespace

Place place_of(const void* address) {
  Place place;
  visit_objects([&](const dl_phdr_info& object) {
    for (int i = 0; i < object.dlpi_phnum; ++i) {
      const auto& segment = object.dlpi_phdr[i];
      const auto within =
          reinterpret_cast<std::uintptr_t>(address) - (object.dlpi_addr + segment.p_vaddr);
      if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
      place = {object.dlpi_name, segment.p_offset + within};
      return true;
    }
    return false;
  });
  return place;
}

const char* full_path(const char* file, Path& buffer) {
  if (file == nullptr || file[0] == '/') return file;
  buffer.fill('\0');
  if (file[0] == '\0') {
    return readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) > 0 ? buffer.data() : file;
  }
  // The program may have changed its folder since; the loader remembers the one that it used.
  const link_map* map = own_object();
  visit_objects([&](const dl_phdr_info&) {
    while (map != nullptr && map->l_name != file) map = map->l_next;
    return true;
  });
  if (map == nullptr || dlinfo(const_cast<link_map*>(map), RTLD_DI_ORIGIN, buffer.data()) != 0) {
    return file;
  }
  const std::size_t folder = std::strlen(buffer.data());
  const std::size_t name = std::strlen(base_name(file));
  if (folder + name + 2 > buffer.size()) return file;
  buffer[folder] = '/';
  std::memcpy(&buffer[folder + 1], base_name(file), name + 1);
  return buffer.data();
}

bool has_loaded(const char* prefix) {
  bool found = false;
  visit_objects([&](const dl_phdr_info& object) {
    return found = starts_with(base_name(object.dlpi_name), prefix);
  });
  return found;
}

void record_new_libraries() {
  static std::atomic<std::uint64_t> seen_loads{0};
  if (is_fork()) return;
  visit_objects([](const dl_phdr_info& object) {
    // The program comes first.
    if (object.dlpi_name[0] == '\0')
      return seen_loads.exchange(object.dlpi_adds) == object.dlpi_adds;
    record(event_of(EventKind::holds, this_process()), {object.dlpi_name});
    return false;
  });
}

std::uint64_t unload_count() {
  std::uint64_t count = 0;
  visit_objects([&](const dl_phdr_info& object) {
    count = object.dlpi_subs;
    return true;
  });
  return count;
}

Dlsym libc_dlsym() {
  if (plain_dlsym == nullptr) {
    plain_dlsym = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", kFirstGlibc));
  }
  return plain_dlsym;
}

void* next_definition(const char* symbol) { return libc_dlsym()(RTLD_NEXT, symbol); }

}  // namespace cuprobe::watch
