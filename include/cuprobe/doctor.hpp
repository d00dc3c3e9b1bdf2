#pragma once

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
};

/// What to examine.
struct DoctorOptions {
  std::string program;  ///< Also check this program and its libraries against the GPUs.
  std::string root;     ///< Read `/proc`, `/sys`, `/dev` and the system's folders below this one.
  bool hide_uuids = false;
};

/// The state of CUDA on a machine.
struct Diagnosis {
  Machine machine;
  std::vector<Finding> findings;  ///< Worst first.
  bool usable = false;            ///< The driver is ready, and a device accepts work.
  std::vector<Error> errors;      ///< The program's files that could not be read.
};

/// Probes in isolation and explains what it finds. Changes nothing on the machine.
CUPROBE_API Diagnosis diagnose(const DoctorOptions& options = {},
                               const ProbeOptions& probe_options = {});

}  // namespace cuprobe
