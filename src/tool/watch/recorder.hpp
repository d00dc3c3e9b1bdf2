// Writes the events of a run. Nothing here allocates or keeps a descriptor, so it is safe after
// fork and vfork, and in a program that closes descriptors it does not know.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "tool/watch/event.hpp"

namespace cuprobe::watch {

inline Event event_of(EventKind kind, EventId parent = 0) {
  Event event;
  event.kind = kind;
  event.parent = parent;
  return event;
}

/// Appends the event unless the run has it already. One write does so, and the event thus outlives
/// any end of this process. A null text is written as "". The result is 0 once a cap is reached.
EventId record(Event event, std::initializer_list<const char*> texts = {});
void count_lost_event();
/// Tells whether half of the room for events is used.
bool is_crowded();

/// Counts that event once more, and makes it the latest of the run. Returns its count before.
std::uint32_t add_one(EventId id, std::uint64_t nanoseconds = 0);
void subtract_one(EventId id);
std::uint32_t count_of(EventId id);

/// Returns the event that describes this program.
EventId this_process();
/// Returns the event that holds CUDA's variables as they are now.
EventId record_variables();
/// Returns a variable's value, or null. The name ends in an equals sign, as in "PATH=".
const char* variable_in(char* const* environment, const char* name_and_equals);

/// Counts a launch until the program with that pid starts. `way` is the member of Meeting that
/// holds the launch meanwhile: `executing` for an exec, and `spawned` for posix_spawn.
void await_start(int pid, std::uint64_t Meeting::*way, EventId launch);
void stop_awaiting(int pid, std::uint64_t Meeting::*way);

/// Copies the code of a load, unless all copies would then exceed `budget` bytes.
void keep_copy(const void* code, std::uint64_t size, std::uint64_t budget, EventId loaded);

/// Records the libraries that this process has loaded since the last call.
void record_new_libraries();

/// Tells whether this process is a fork. If so, a thread of the parent may have held the lock on
/// the loader's list, and nothing here would ever release it.
bool is_fork();
/// This is false once the run is over, and in a process that has become another user.
bool can_record();
/// Returns the path of this library, as `LD_PRELOAD` names it.
const char* own_path();

}  // namespace cuprobe::watch
