/// What device code a program really loads when it runs. In the survey library.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/package.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// Why some code did not load natively.
struct LoadCause {
  std::string reason;  ///< One line, safe to print.
  std::optional<Fix> fix;
};

/// The loads and lookups of one file that went wrong in the same way.
struct LoadFailure {
  /// What the driver gave. Empty for code that cannot load, and that the program never tried to
  /// use.
  std::optional<int> cuda_error;
  LoadCause cause;
  std::vector<std::string> kernels;  ///< The kernels and variables that were asked for, mangled.
  std::vector<std::string> sample_kernels;  ///< A few that the code holds, demangled.
};

/// The code that came from one file, or that one file made in memory.
struct LoadedCode {
  std::optional<std::string> path;    ///< Empty for code that lies in no file.
  std::optional<std::string> caller;  ///< For such code, the file that gave it to the driver.
  /// The installed one that owns `path` or `caller`. Not sought where all was native.
  std::optional<std::string> package;
  std::optional<std::string> package_version;
  UnitCounts loads;  ///< A device link counts once for each way in which its objects end.
  double jit_ms = 0;
  std::optional<LoadCause> jit_cause;
  std::optional<std::string> unknown_cause;
  std::vector<LoadFailure> failures;
  /// It is one of NVIDIA's libraries, in a release that has code for the GPU. Such a library looks
  /// up kernels that it expects to be missing, and loads a little PTX.
  bool is_served_library = false;
};

/// Why a part of a run could not be watched.
enum class BlindSpotKind {
  static_program,
  privileged_program,
  cleared_environment,  ///< A program was started without our entry in `LD_PRELOAD`.
  not_preloaded,        ///< It did not take the library for some other reason, or ended first.
  old_runtime,          ///< Before CUDA 12, the runtime loads code by private calls.
  bypassed,             ///< The driver was used in a way that does not pass the library.
  still_running,
  events_lost,
  no_temporary_folder,
};

/// The enumerator's name, as in JSON.
CUPROBE_API const char* to_string(BlindSpotKind kind);

struct BlindSpot {
  BlindSpotKind kind = BlindSpotKind::not_preloaded;
  std::optional<std::string> path;  ///< The program or library, where it is about one.
  std::string reason;               ///< One line, safe to print.
};

struct RunReport {
  std::vector<std::string> command;  ///< Only the program's name, since arguments can hold tokens.
  /// As a shell gives it: 128 + N for a signal, and 126 or 127 where the command did not start.
  int exit_status = 0;
  std::optional<int> signal;
  std::optional<std::string> start_error;
  /// What `cuInit` gave: 0 if it succeeded in any process. Empty where none was seen to call it.
  std::optional<int> init_result;
  UnitCounts loads;                    ///< Of all modules.
  std::vector<LoadedCode> modules;     ///< Failures first, the latest leading; then by JIT time.
  std::vector<BlindSpot> blind_spots;  ///< Empty where the whole run was watched.
  std::vector<Finding> findings;       ///< Why it failed or loaded no device code, worst first.
  std::vector<Finding> causes;         ///< What `text` tells, in its order.
  std::string text;  ///< One line for a sound run, and at most a screen otherwise.
};

/// Runs a command with this process's streams and environment, and waits for it to end. Meanwhile
/// the calling thread's signals are passed on to it, and this process stops when it is stopped.
/// An error on a system other than Linux with glibc.
CUPROBE_API Result<RunReport> watch_run(const std::vector<std::string>& command);

inline const std::vector<Finding>& findings_of(const RunReport& report) { return report.findings; }
inline const std::string& to_string(const RunReport& report) { return report.text; }

/// A whole `run` document.
CUPROBE_API void write_json(std::ostream& out, const RunReport& report);

}  // namespace cuprobe
