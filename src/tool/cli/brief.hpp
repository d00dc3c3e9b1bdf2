// The short answer of `check` and `doctor`: the first line says it, and each cause is told once.
#pragma once

#include "tool/cli/check_view.hpp"

namespace cuprobe::cli {

void say_brief(const CheckReport& report, const Policy& policy);

/// `machine` are the lines about the driver and the GPUs.
void say_brief(const DoctorReport& report, const std::vector<std::string>& machine, bool verbose);

}  // namespace cuprobe::cli
