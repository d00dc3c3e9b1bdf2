/// The `scan` and `check` documents. In the survey library.
#pragma once

#include <iosfwd>

#include <cuprobe/check.hpp>
#include <cuprobe/scan.hpp>

namespace cuprobe {

/// The lists that a `scan` document leaves out unless asked.
struct ScanListing {
  bool images = false;
  bool kernels = false;  ///< Needs InspectOptions::decode_all.
};

/// Writes a whole document, a record at a time, so that it is never all in memory.
CUPROBE_API void write_json(std::ostream& out, const ScanReport& report,
                            const ScanListing& listing = {});
CUPROBE_API void write_json(std::ostream& out, const CheckReport& report);

}  // namespace cuprobe
