/// What device code some inputs hold. In the survey library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <cuprobe/catalog.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// The files with device code, and those that were asked for by name, in a fixed order.
struct ScanReport {
  std::vector<Binary> files;
  Remarks remarks;
};

/// Reads every input, several at a time. One that cannot be read is among the report's errors;
/// only a wrong call fails as a whole.
CUPROBE_API Result<ScanReport> scan(const Inputs& inputs);

}  // namespace cuprobe
