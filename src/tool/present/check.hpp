// check(), once everything has been read. The doctor shares it.
#pragma once

#include "tool/inventory/fleet.hpp"
#include "tool/rules/findings.hpp"

namespace cuprobe {

/// `remarks` are those on the inputs.
CheckReport check_survey(const Survey& survey, Remarks remarks, const Inputs& inputs,
                         const Fleet& fleet, const CheckOptions& options);

}  // namespace cuprobe
