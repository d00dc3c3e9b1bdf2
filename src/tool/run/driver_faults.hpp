// What went wrong between a watched process and its driver.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <cuprobe/machine.hpp>

#include "tool/rules/diagnostic.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {

/// For a probe after a run, whose user has already waited for this driver once.
inline constexpr std::chrono::seconds kSecondWait{5};

/// The errors among the doctor's findings, for the driver and the variables that a process had.
Diagnostics diagnose_driver(const Driver& driver, const WatchedProcess& process,
                            const std::vector<std::string>& variables = {});

/// For a call of cuInit that failed or never ended.
Diagnostics diagnose_start(const DriverStart& start, const WatchedProcess& process,
                           int exit_status);

/// For a process whose runtime gave up before it loaded anything. No call of the driver shows why.
Diagnostics diagnose_runtime(const WatchedProcess& process);

}  // namespace cuprobe
