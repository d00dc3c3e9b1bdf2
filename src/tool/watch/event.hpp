// What the preloaded library writes, and tool/run reads. The two are built together, so the format
// may change in any release.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

namespace cuprobe::watch {

/// The files of a run, all in one folder.
inline constexpr const char* kLibraryFile = "libcuprobe_watch.so";
inline constexpr const char* kEventsFile = "events";
inline constexpr const char* kCopiesFile = "copies";
inline constexpr const char* kCountersFile = "counters";

/// An event is written once in a run, however often and in however many processes it happens. This
/// is its place in Counters::tallies; 0 is no event.
using EventId = std::uint16_t;
inline constexpr int kIdBits = 16;
inline constexpr std::uint32_t kMostEvents = 50'000;
inline constexpr std::uint64_t kMostEventBytes = 32 << 20;

struct EventTally {
  std::uint64_t hash;  ///< Of the event; 0 while the place is free.
  std::uint64_t nanoseconds;
  std::uint32_t count;
  std::uint32_t last;  ///< Counters::clock when it last happened.
};

/// Where a launch meets the start of its program. Each holds a pid, and an EventId below it.
struct Meeting {
  std::uint64_t started;
  std::uint64_t executing;
  std::uint64_t spawned;
};

/// Mapped by every watched process, so that they can be reached where no file can be written.
struct Counters {
  std::uint64_t lost_events;
  std::uint64_t event_bytes;
  std::uint64_t copied_bytes;
  std::uint32_t events;
  std::uint32_t clock;
  std::int32_t first_pid;              ///< Of the first program that took the library.
  std::array<Meeting, 4096> meetings;  ///< By the low bits of the pid.
  std::array<EventTally, 1 << kIdBits> tallies;
};

/// An event's parent is of an earlier kind, or is a lookup. Each comment ends with its texts.
enum class EventKind : std::uint8_t {
  launched,    ///< The count is of those that never started. Name; folder; LD_LIBRARY_PATH.
  asked,       ///< The address of a call was asked for. The call; the file that asked.
  bypassed,    ///< The driver was initialised, but not through us. The program.
  process,     ///< The program; LD_LIBRARY_PATH.
  holds,       ///< That process has loaded a library. Its file.
  opening,     ///< It called dlopen. The count is of the ends that we missed. The name; the caller.
  not_opened,  ///< That call failed. The loader's reason.
  variables,   ///< That process had these. CUDA's variables, as "NAME=value".
  initialised,  ///< With those variables, cuInit gave `result`. The libcuda.
  loading,      ///< A load with them. The count is of those that never ended. Its file; the caller.
  loaded,       ///< That load gave `result`.
  copied,       ///< Its code is at `offset` in kCopiesFile, and `content` bytes long.
  looked_up,  ///< A lookup in what its parent gave, if it has one, gave `result`. The name, or "".
};

/// What a watched call of the driver does.
enum class Action : std::uint8_t {
  none,
  initialise,
  find_call,
  load_module,   ///< Fails at once where the code does not fit.
  load_library,  ///< Succeeds even so, and leaves the error to a lookup.
  add_to_link,
  get_module,
  get_kernel,
  get_function,  ///< Of a kernel that an earlier lookup gave.
  get_variable,
  count_kernels,
  list_kernels,
};

inline constexpr std::uint32_t kEventMagic = 0xC09B0BE5;

/// Followed by texts, each of which ends in a NUL.
struct Event {
  std::uint32_t magic = kEventMagic;
  std::uint32_t size = 0;  ///< With the texts.
  EventId id = 0;
  EventId parent = 0;
  EventKind kind = EventKind::launched;
  Action action = Action::none;
  bool keeps_preload = false;  ///< The new program's environment still names the library.
  bool is_device_link = false;
  std::int32_t result = 0;
  std::int32_t driver_version = 0;
  std::uint64_t offset = 0;     ///< Of the code in its file.
  std::uint64_t content = 0;    ///< A hash that tells code apart where its head does not.
  std::array<char, 80> head{};  ///< Its first bytes: a container's header and its first entry's.
  /// The current context's GPU, or else every GPU: 90 for 9.0. Zeros follow.
  std::array<std::uint16_t, 16> gpus{};
};
static_assert(std::has_unique_object_representations_v<Event>, "its bytes are hashed");

}  // namespace cuprobe::watch
