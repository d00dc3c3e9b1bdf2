// What the preloaded library writes, and src/survey/run reads. The two are built together, so the
// format may change in any release.
#pragma once

#include <array>
#include <cstdint>

namespace cuprobe::watch {

/// The files of a run, all in one folder.
inline constexpr const char* kLibraryFile = "libcuprobe_watch.so";
inline constexpr const char* kEventsFile = "events";
inline constexpr const char* kCopiesFile = "copies";
inline constexpr const char* kCountersFile = "counters";

/// Mapped by every watched process, so that they can be reached where no file can be written.
struct Counters {
  std::uint64_t lost_events = 0;
  std::uint64_t copied_bytes = 0;
};

/// Each comment ends with the texts that follow the event.
enum class EventKind : std::uint16_t {
  started,      ///< A program took the library. Its JIT variables, as "NAME=value".
  executing,    ///< This process is about to become another program. Its name; the folder.
  exec_failed,  ///< It did not.
  spawned,      ///< Process `handle` was started. Its name; the folder.
  asked,        ///< The address of a call was asked for. The call; the file that asked.
  initialised,  ///< cuInit gave `result`. The JIT variables.
  runtime,      ///< A shared CUDA runtime was in the process by then. Its file.
  bypassed,     ///< The driver was initialised, but not through us. The program.
  loading,      ///< Before a load. The file that holds the code, or ""; the file that called.
  loaded,       ///< After it, with the same `serial`. It gave `result` and `given`.
  looked_up,    ///< A lookup in `handle` gave `result` and `given`. The name, or "".
};

/// What a watched call of the driver does.
enum class Action : std::uint16_t {
  none,
  initialise,
  find_call,
  load_module,   ///< Fails at once where the code does not fit.
  load_library,  ///< Succeeds even so, and leaves the error to a lookup.
  add_to_link,
  get_module,
  get_kernel,
  get_variable,
};

inline constexpr std::uint32_t kEventMagic = 0xC09B0BE5;

/// Followed by texts, each of which ends in a NUL.
struct Event {
  std::uint32_t magic = kEventMagic;
  std::uint32_t size = 0;  ///< With the texts.
  EventKind kind = EventKind::started;
  Action action = Action::none;
  std::int32_t pid = 0;
  std::uint64_t program = 0;  ///< New with each exec, and shared by the processes forked from it.
  std::uint64_t serial = 0;
  std::uint64_t handle = 0;
  std::uint64_t given = 0;
  std::uint64_t nanoseconds = 0;
  std::int32_t result = 0;
  bool keeps_preload = false;  ///< The new program's environment still names the library.

  bool is_device_link = false;
  std::uint64_t offset = 0;       ///< Of the code in its file.
  std::array<char, 80> head{};    ///< Its first bytes: a container's header and its first entry's.
  std::uint64_t copy_offset = 0;  ///< In kCopiesFile.
  std::uint64_t copy_size = 0;    ///< Zero where it was not copied.
  std::int32_t driver_version = 0;
  /// The current context's GPU, or else every GPU: 90 for 9.0. Zeros follow.
  std::array<std::uint16_t, 16> gpus{};
};

}  // namespace cuprobe::watch
