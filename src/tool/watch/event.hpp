// Defines the format that the preloaded library writes and tool/run reads. The two are built
// together, so it may change in any release.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

namespace cuprobe::watch {

/// These are the files of a run, which all lie in one folder.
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
  std::uint64_t hash;  ///< This is the event's hash, or 0 while the place is free.
  std::uint64_t nanoseconds;
  std::uint32_t count;
  std::uint32_t last;  ///< This is what Counters::clock was when the event last happened.
};

/// Pairs the launch of a program with its start, so that one which never takes the library shows.
/// Each member holds a pid in its high bits, and the EventId of a launch in its low ones.
struct Meeting {
  std::uint64_t started;
  std::uint64_t executing;
  std::uint64_t spawned;
};

/// Every watched process maps these, so that it can count even where it can write no file.
struct Counters {
  std::uint64_t lost_events;
  std::uint64_t event_bytes;
  std::uint64_t copied_bytes;
  std::uint32_t events;
  std::uint32_t clock;
  std::int32_t first_pid;              ///< This process was the first to take the library.
  std::array<Meeting, 4096> meetings;  ///< The low bits of a pid are the index.
  std::array<EventTally, 1 << kIdBits> tallies;
};

/// An event's parent is of an earlier kind, or is a lookup.
enum class EventKind : std::uint8_t {
  /// A program was launched. The count is of those launches that never took the library. The texts
  /// are its name, the working folder and LD_LIBRARY_PATH.
  launched,
  /// A file asked for the address of a call. The texts are the call and the file.
  asked,
  /// The driver was initialised, but not through us. The text is the program.
  bypassed,
  /// A process took the library. The texts are its program and LD_LIBRARY_PATH.
  process,
  /// That process has loaded a library. The text is its file.
  holds,
  /// That process called dlopen. The count is of the calls whose end we missed. The texts are the
  /// name and the caller.
  opening,
  /// That call of dlopen failed. The text is the loader's reason.
  not_opened,
  /// That process had these variables of CUDA's. Each text is a "NAME=value".
  variables,
  /// With those variables, cuInit gave `result`. The text is the driver's file.
  initialised,
  /// A load began with those variables. The count is of those that never ended. The texts are the
  /// code's file and the caller.
  loading,
  /// That load gave `result`.
  loaded,
  /// The code of that load is at `offset` in kCopiesFile, and is `content` bytes long.
  copied,
  /// A lookup gave `result`. Its parent, if it has one, gave the handle in which it looked. The
  /// text is the name that was sought, or "".
  looked_up,
};

/// An Action says what a watched call of the driver does.
enum class Action : std::uint8_t {
  none,
  initialise,
  find_call,
  load_module,   ///< This fails at once where the code does not fit.
  load_library,  ///< This succeeds even so, and leaves the error to a lookup.
  add_to_link,
  get_module,
  get_kernel,
  get_function,  ///< This takes a kernel that an earlier lookup gave.
  get_variable,
  count_kernels,
  list_kernels,
};

inline constexpr std::uint32_t kEventMagic = 0xC09B0BE5;

/// In the file, an Event is followed by its texts, each of which ends in a NUL.
struct Event {
  std::uint32_t magic = kEventMagic;
  std::uint32_t size = 0;  ///< This counts the texts too.
  EventId id = 0;
  EventId parent = 0;
  EventKind kind = EventKind::launched;
  Action action = Action::none;
  bool keeps_preload = false;  ///< The new program's environment still names the library.
  bool is_device_link = false;
  std::int32_t result = 0;
  std::int32_t driver_version = 0;
  std::uint64_t offset = 0;   ///< The code starts here in its file.
  std::uint64_t content = 0;  ///< This hash tells code apart where its head does not.
  /// The code's first bytes are enough for a container's header and that of its first entry.
  std::array<char, 80> head{};
  /// This holds the current context's GPU, or else every GPU, with 90 for 9.0. Zeros fill the rest.
  std::array<std::uint16_t, 16> gpus{};
};
static_assert(std::has_unique_object_representations_v<Event>, "its bytes are hashed");

}  // namespace cuprobe::watch
