#pragma once

#include <link.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "tool/watch/event.hpp"

namespace cuprobe::watch {

// Writing events. Nothing here allocates or keeps a descriptor, so it is safe after fork and vfork,
// and in a program that closes descriptors it does not know.

/// The program must find `errno` as its own call left it.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

inline Event event_of(EventKind kind) {
  Event event;
  event.kind = kind;
  return event;
}

/// Appends it in one write, so that it outlives any end of this process. A null text is "".
void record(Event event, std::initializer_list<const char*> texts = {});
void record_with_jit_variables(const Event& event);
void count_lost_event();

/// Copies code and notes where in `event`, unless all copies would then exceed `budget` bytes.
void keep_copy(const void* code, std::uint64_t size, std::uint64_t budget, Event& event);

/// False once the run is over, and in a process that has become another user.
bool can_record();
/// This library, as `LD_PRELOAD` names it.
const char* own_path();
std::uint64_t now_ns();

// What the loader has loaded.

using Path = std::array<char, PATH_MAX>;

inline bool starts_with(const char* text, const char* prefix) {
  return std::strncmp(text, prefix, std::strlen(prefix)) == 0;
}
inline const char* base_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

/// Where in a file something in memory came from.
struct Place {
  const char* file = nullptr;  ///< In the loader's words: "" is the program. Null for no file.
  std::uint64_t offset = 0;
};

/// Unlike dladdr, these three do not wait for a thread that is within dlopen. That thread may in
/// turn wait for the CUDA runtime that is calling us.
Place place_of(const void* address);
/// The absolute path of a Place's file, in `buffer` where it has to be put together.
const char* full_path(const char* file, Path& buffer);
/// Calls `visit` with each loaded file whose name starts so.
void for_each_object(const char* prefix, void (*visit)(const char* file));

const link_map* own_object();
/// How many objects have been unloaded: an address stays good for as long as this stays the same.
std::uint64_t unload_count();

using Dlsym = void* (*)(void*, const char*);
/// libc's own, past every preloaded library.
Dlsym libc_dlsym();
/// The definition that the program would get without this library.
void* next_definition(const char* symbol);

}  // namespace cuprobe::watch
