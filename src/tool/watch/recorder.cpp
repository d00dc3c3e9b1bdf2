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

constexpr std::size_t kMostTexts = 4;

std::atomic<bool> started{false};
std::uint64_t program = 0;
const char* library_path = "";
Path events_path;
Path copies_path;
Counters unshared_counters;
Counters* counters = &unshared_counters;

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
  program = now_ns() ^ (static_cast<std::uint64_t>(getpid()) << 40);
  library_path = own_object()->l_name;
  name_beside_library(kEventsFile, events_path);
  name_beside_library(kCopiesFile, copies_path);
  map_counters();
  record_with_jit_variables(event_of(EventKind::started));
}

/// "NAME=value", or null.
const char* environment_entry(const char* name_and_sign) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (starts_with(*entry, name_and_sign)) return *entry;
  }
  return nullptr;
}

}  // namespace

void record(Event event, std::initializer_list<const char*> texts) {
  start();
  const KeepErrno keep_errno;
  event.pid = getpid();
  event.program = program;
  event.size = sizeof event;
  std::array<iovec, kMostTexts + 1> parts{{{&event, sizeof event}}};
  std::size_t count = 1;
  for (const char* text : texts) {
    if (text == nullptr) text = "";
    parts[count] = {const_cast<char*>(text), std::strlen(text) + 1};
    event.size += parts[count++].iov_len;
  }
  const int file = open_file(events_path, O_WRONLY | O_APPEND);
  const bool written = file >= 0 && may_grow_to(lseek(file, 0, SEEK_END) + event.size) &&
                       syscall(SYS_writev, file, parts.data(), count) == event.size;
  if (file >= 0) syscall(SYS_close, file);
  if (!written) count_lost_event();
}

void record_with_jit_variables(const Event& event) {
  record(event,
         {environment_entry("CUDA_FORCE_PTX_JIT="), environment_entry("CUDA_FORCE_JIT="),
          environment_entry("CUDA_DISABLE_PTX_JIT="), environment_entry("CUDA_DISABLE_JIT=")});
}

void count_lost_event() { __atomic_fetch_add(&counters->lost_events, 1, __ATOMIC_RELAXED); }

void keep_copy(const void* code, std::uint64_t size, std::uint64_t budget, Event& event) {
  const KeepErrno keep_errno;
  const std::uint64_t used = __atomic_load_n(&counters->copied_bytes, __ATOMIC_RELAXED);
  if (counters == &unshared_counters || size > budget || used > budget - size) return;
  const std::uint64_t offset = __atomic_fetch_add(&counters->copied_bytes, size, __ATOMIC_RELAXED);
  const int file = may_grow_to(offset + size) ? open_file(copies_path, O_WRONLY) : -1;
  if (file < 0) return;
  // Where a damaged header claims too much, this fails; a read of our own would crash.
  if (syscall(SYS_pwrite64, file, code, size, offset) == static_cast<std::int64_t>(size)) {
    event.copy_offset = offset;
    event.copy_size = size;
  }
  syscall(SYS_close, file);
}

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

std::atomic<const link_map*> own_map{nullptr};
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

void for_each_object(const char* prefix, void (*visit)(const char* file)) {
  // Visits come outside the walk, since they may call the loader.
  std::array<const char*, 16> files{};
  std::size_t count = 0;
  visit_objects([&](const dl_phdr_info& object) {
    if (starts_with(base_name(object.dlpi_name), prefix)) files[count++] = object.dlpi_name;
    return count == files.size();
  });
  for (std::size_t i = 0; i < count; ++i) visit(files[i]);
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
