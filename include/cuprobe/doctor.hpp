/// Why CUDA does not work on this machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/probe.hpp>

namespace cuprobe {

/// How much a finding matters, worst first.
enum class Severity { error, warning, note };

/// The enumerator's name, as in JSON.
CUPROBE_API const char* to_string(Severity severity);

/// One thing that is wrong or worth knowing.
struct Finding {
  std::string id;  ///< Stable, for programs to match.
  Severity severity = Severity::note;
  std::string cause;
  std::string evidence;
  std::string fix;
  /// One shell line that carries the fix out, where one is known to work and to last.
  std::optional<std::string> command{};
  std::optional<std::string> package{};  ///< The name of the one that it keeps from working.
  /// In a list of causes: the other packages or files whose trouble follows from this one.
  std::vector<std::string> affects{};
};

/// What to examine.
struct DoctorOptions {
  std::string root;  ///< Read `/proc`, `/sys`, `/dev` and the system's folders below this one.
  bool hide_uuids = false;
};

/// The state of CUDA on a machine.
struct Diagnosis {
  Machine machine;
  std::vector<Finding> findings;  ///< Everything that was found, worst first.
  bool usable = false;            ///< The driver is ready, and a device accepts work.
  std::vector<Error> errors;      ///< The inputs that could not be read.
  std::vector<Finding> causes{};  ///< What the command's text tells, in its order: each cause once.
  bool passed = false;            ///< CUDA is usable, and no finding is an error.
};

/// Probes in isolation and explains what it finds. Changes nothing on the machine.
CUPROBE_API Diagnosis diagnose(const DoctorOptions& options = {},
                               const ProbeOptions& probe_options = {});

}  // namespace cuprobe
