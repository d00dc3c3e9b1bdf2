// The diagnosis of a machine, by rules that are functions of its Facts.
#pragma once

#include <cuprobe/doctor.hpp>
#include <cuprobe/inspect.hpp>

#include "core/doctor/facts.hpp"
#include "core/doctor/findings.hpp"

namespace cuprobe {

using Findings = std::vector<Finding>;

void check_library(const Facts& facts, Findings& findings);
void check_environment(const Facts& facts, Findings& findings);
void check_system(const Facts& facts, Findings& findings);

/// Whether CUDA_VISIBLE_DEVICES is why the driver finds no GPU.
bool mask_hides_all(const Facts& facts);
/// 580 for "580.178.04".
std::optional<int> branch_of(const std::optional<std::string>& release);

Diagnosis diagnose_from(const Facts& facts);

inline bool is_ready(const Facts& facts) {
  return facts.machine.driver.state == DriverState::ready;
}
bool has_error(const Findings& findings);

}  // namespace cuprobe
