// The text of `devices`, `gpus` and `scan`, which list facts and judge nothing.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/inputs.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/scan.hpp>
#include <cuprobe/survey_json.hpp>

namespace cuprobe {

enum class Length { brief, full };

/// Each of these texts ends in a newline.
std::string devices_text(const Machine& machine, Length length);
std::string gpus_text();
std::string scan_text(const ScanReport& report, const Inputs& inputs, const ScanListing& listing,
                      Length length);

/// The driver and each GPU, for the end of a doctor's report. Only the full form has UUIDs.
std::vector<std::string> lines_on_machine(const Machine& machine, Length length);

}  // namespace cuprobe
