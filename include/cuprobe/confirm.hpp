/// The real driver's word on a file.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// The real driver's answers beside ours, counted in units.
struct Confirmation {
  Assessment assessment;      ///< With the driver's word in place of ours wherever it gave one.
  UnitCounts units;           ///< What the driver said; `unknown` is what it could not confirm.
  std::size_t agreed = 0;     ///< It said what we did.
  std::size_t settled = 0;    ///< We could not tell, and it did.
  std::size_t disagreed = 0;  ///< Each is a bug in cuprobe worth reporting.
  std::vector<std::string> disagreements;  ///< The first few, in words.
  std::vector<std::string> unconfirmed;    ///< What loading alone cannot show, and why.
};

/// Hands each unit of a file from inspect_file() to the driver, in a child process, and launches
/// nothing. The context that this needs is created in the child.
CUPROBE_API Result<Confirmation> ask_driver(const Binary& binary, const Device& device,
                                            const Policy& policy = {},
                                            const ProbeOptions& options = {});

}  // namespace cuprobe
