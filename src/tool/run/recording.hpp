#pragma once

#include <cuprobe/run.hpp>
#include <cuprobe/verdict.hpp>

#include "tool/watch/event.hpp"

namespace cuprobe {

// The events of a run, put together into loads and launches. Nothing is judged here.

struct FailedLookup {
  watch::Action action = watch::Action::get_kernel;
  std::string name;  ///< Empty where the call names nothing.
  int error = 0;
};

/// One piece of code that was given to the driver, with the lookups in it.
struct Load {
  watch::Action action = watch::Action::none;
  std::string file;  ///< Empty for code that lies in none.
  std::uint64_t offset = 0;
  std::string caller;
  std::string head;  ///< Its first bytes.
  Range copy;        ///< In the run's file of copies. Empty where it was not copied.
  bool is_device_link = false;
  /// The GPU of the current context. Without a context, each kind of GPU that the program saw.
  std::vector<Platform> platforms;

  std::optional<int> result;  ///< Empty where the process ended within the call.
  double milliseconds = 0;    ///< With its lookups, to which lazy loading may put off the work.
  bool has_found_kernel = false;
  std::vector<FailedLookup> failed_lookups;
  std::size_t last_failure = 0;  ///< The number of that event; 0 for none.
};

/// A program that was started.
struct Launch {
  int pid = 0;
  std::string name;  ///< As it was given: a path, or a name to find in `PATH`.
  std::string folder;
  bool keeps_preload = true;
};

struct Recording {
  std::vector<Load> loads;
  std::vector<Launch> silent_launches;  ///< Those from which no event came.
  /// For each file, the calls whose addresses it asked for.
  std::map<std::string, std::set<std::string>> requests;
  std::set<std::string> runtimes;  ///< The shared CUDA runtimes of programs that used CUDA.
  std::set<std::string> bypassing_programs;
  bool has_unseen_load = false;  ///< A kernel was found in code whose load left no event.
  bool is_damaged = false;       ///< An event was cut short.
  std::optional<int> init_result;
};

/// `first` is the command itself, of whose launch there is no event.
Recording read_events(std::string_view bytes, const Launch& first);

// The parts of a run in which code may have been loaded without our knowing.

/// With the usual reason of its kind.
BlindSpot blind_spot(BlindSpotKind kind, std::optional<std::string> path = {});

/// Those that the events show. `command_pid` is that of the command itself.
std::vector<BlindSpot> blind_spots_of(const Recording& recording, int command_pid);

}  // namespace cuprobe
