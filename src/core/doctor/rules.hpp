#pragma once

#include <cuprobe/doctor.hpp>
#include <cuprobe/inspect.hpp>

#include "core/doctor/facts.hpp"

namespace cuprobe {

/// "To mend it, ...". `fix` is an Assessment's or a package's.
std::string fix_sentence(const std::optional<Fix>& fix);

Finding missing_libraries_finding(const std::vector<Dependency>& missing);

// The diagnosis: pure functions of the facts. docs/troubleshooting.md lists every id.

using Findings = std::vector<Finding>;

void check_library(const Facts& facts, Findings& findings);
void check_environment(const Facts& facts, Findings& findings);
void check_system(const Facts& facts, Findings& findings);
/// `driver_path` is the real path of the libcuda that was probed. The survey library fills in
/// `program` too, from a check.
void check_program(const ProgramFacts& program, const std::optional<std::string>& driver_path,
                   Findings& findings);

/// Whether CUDA_VISIBLE_DEVICES is why the driver finds no GPU.
bool mask_hides_all(const Facts& facts);
/// 580 for "580.178.04".
std::optional<int> branch_of(const std::optional<std::string>& release);

Diagnosis diagnose_from(const Facts& facts);

inline bool is_ready(const Facts& facts) {
  return facts.machine.driver.state == DriverState::ready;
}
bool has_error(const Findings& findings);

/// For DoctorOptions::hide_uuids.
void hide_uuids(Diagnosis& diagnosis);

}  // namespace cuprobe
