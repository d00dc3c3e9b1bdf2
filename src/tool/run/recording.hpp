// The events of a run, put together into loads, launches and processes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/package.hpp>
#include <cuprobe/run.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/source.hpp"
#include "core/driver/jit_settings.hpp"
#include "core/ldso/search.hpp"
#include "tool/watch/event.hpp"

namespace cuprobe {

struct FailedLookup {
  watch::Action action = watch::Action::get_kernel;
  std::string name;  ///< Empty where the call names nothing.
  int error = 0;
};

/// One piece of code that was given to the driver, once or more, with the lookups in it.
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

  std::size_t count = 1;
  std::optional<int> result;  ///< Empty where the process ended within the call.
  double milliseconds = 0;    ///< With its lookups, to which lazy loading may put off the work.
  bool has_found_kernel = false;
  std::vector<FailedLookup> failed_lookups;
  std::uint32_t last_failure = 0;  ///< On the run's clock, which counts events; 0 for none.
};

/// A program that was started.
struct Launch {
  std::string name;  ///< As it was given: a path, or a name to find in `PATH`.
  std::string folder;
  std::string library_path;
  bool keeps_preload = true;
  bool is_command = false;
};

/// A library that was asked for in vain.
struct Opening {
  std::string name;
  std::string caller;
  std::string error;  ///< The loader's words.
  std::uint32_t when = 0;
};

/// A call of cuInit.
struct DriverStart {
  std::optional<int> result;  ///< Empty where the process ended within the call.
  std::string libcuda;
  std::vector<std::string> variables{};  ///< CUDA's, as "NAME=value".
  std::uint32_t when = 0;
};

/// A call of cuDeviceGet for a GPU that the driver does not show.
struct UnknownDevice {
  int number = 0;
  std::vector<std::string> variables{};
  std::uint32_t when = 0;
};

/// All the processes that ran one program with one LD_LIBRARY_PATH.
struct WatchedProcess {
  std::string program;
  std::string library_path;
  std::set<std::string> libraries{};  ///< Known where it used CUDA or dlopen.
  std::set<std::string> runtimes{};   ///< The files that opened libcuda.
  std::vector<Opening> failed_opens{};
  std::vector<DriverStart> starts{};
  std::vector<UnknownDevice> unknown_devices{};
};

struct Recording {
  std::vector<Load> loads;
  std::uint32_t last_success = 0;  ///< Of a load or of cuInit.
  std::map<int, WatchedProcess> processes;
  std::vector<Launch> silent_launches;  ///< Those that never took the library.
  /// For each file, the calls whose addresses it asked for.
  std::map<std::string, std::set<std::string>> requests;
  std::set<std::string> bypassing_programs;
  bool has_unseen_load = false;  ///< A kernel was found in code whose load left no event.
  bool is_damaged = false;       ///< An event was cut short, or is missing.
  std::optional<int> init_result;
};

/// `command` is counted as silent, where it is given.
Recording read_events(std::string_view bytes, const watch::Counters& counters,
                      const std::optional<Launch>& command);

/// The program that a launch was for.
std::string path_of(const Launch& launch);
/// This machine's search, with another LD_LIBRARY_PATH.
SystemSearch search_with(const std::string& library_path);
/// Looks in entries of the form "NAME=value".
VariableLookup lookup_in(std::vector<std::string> entries);

}  // namespace cuprobe
