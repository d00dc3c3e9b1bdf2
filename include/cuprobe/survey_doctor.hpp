/// The doctor, for whole environments. In the survey library.
#pragma once

#include <iosfwd>

#include <cuprobe/check.hpp>

namespace cuprobe {

/// diagnose(), with the findings that check() gives for `inputs` on this machine, and one for each
/// package or other file that fails or pays for a JIT. A program or library that is named by itself
/// is taken with the libraries that it needs. DoctorOptions::program counts as one more path; with
/// no path at all, only the machine is examined.
CUPROBE_API Result<Diagnosis> diagnose_inputs(const Inputs& inputs,
                                              const DoctorOptions& options = {},
                                              const ProbeOptions& probe_options = {});

/// The answer of diagnose_inputs(), with what its record has no room for.
struct DoctorReport {
  Diagnosis diagnosis;
  std::vector<DetailedFinding> findings;  ///< Those of `diagnosis`.
  CheckReport check;                      ///< Of the inputs, on this machine.
  Reserved reserved{};
};

CUPROBE_API Result<DoctorReport> doctor_report(const Inputs& inputs,
                                               const DoctorOptions& options = {},
                                               const ProbeOptions& probe_options = {});

/// A whole `doctor` document.
CUPROBE_API void write_json(std::ostream& out, const DoctorReport& report);

}  // namespace cuprobe
