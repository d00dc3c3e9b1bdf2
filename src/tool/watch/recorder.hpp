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

inline Event event_of(EventKind kind, EventId parent = 0) {
  Event event;
  event.kind = kind;
  event.parent = parent;
  return event;
}

/// Appends it in one write, so that it outlives any end of this process, unless the run has it
/// already. A null text is "". Gives 0 past the cap.
EventId record(Event event, std::initializer_list<const char*> texts = {});
void count_lost_event();
/// Whether half of the room for events is used.
bool is_crowded();

/// Counts one more of that event, as the latest of the run. Gives the count before.
std::uint32_t add_one(EventId id, std::uint64_t nanoseconds = 0);
void subtract_one(EventId id);
std::uint32_t count_of(EventId id);

/// The event that describes this program.
EventId this_process();
/// The event that holds CUDA's variables as they are now.
EventId record_variables();
/// The value in an environment, or null.
const char* variable_in(char* const* environment, const char* name_and_sign);

/// Counts a launch until the program with that pid starts. `way` is its part of their Meeting.
void await_start(int pid, std::uint64_t Meeting::*way, EventId launch);
void stop_awaiting(int pid, std::uint64_t Meeting::*way);

/// Copies the code of a load, unless all copies would then exceed `budget` bytes.
void keep_copy(const void* code, std::uint64_t size, std::uint64_t budget, EventId loaded);

std::uint64_t hash_of(const void* bytes, std::size_t size, std::uint64_t hash = 0);
/// A thread that did not come along may then hold the lock on the loader's list for ever.
bool is_fork();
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

/// Unlike dladdr, these do not wait for a thread that is within dlopen. That thread may in
/// turn wait for the CUDA runtime that is calling us.
Place place_of(const void* address);
/// The absolute path of a Place's file, in `buffer` where it has to be put together.
const char* full_path(const char* file, Path& buffer);
/// Whether the name of some loaded file starts so.
bool has_loaded(const char* prefix);
void record_new_libraries();

/// How many objects have been unloaded: an address stays good for as long as this stays the same.
std::uint64_t unload_count();

/// Records how this thread's last dlopen ended. It clears the loader's error, as the call will.
void before_calling_loader();

using Dlsym = void* (*)(void*, const char*);
/// libc's own, past every preloaded library.
Dlsym libc_dlsym();
/// The definition that the program would get without this library.
void* next_definition(const char* symbol);

}  // namespace cuprobe::watch
