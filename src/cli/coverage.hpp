#pragma once

#include <string>
#include <vector>

#include <cuprobe/cuprobe.hpp>

namespace cuprobe::cli {

/// The known GPUs on which a file's general code ends one way.
struct Coverage {
  Verdict verdict;
  const char* heading;
  std::vector<Architecture> gpus;
};

/// One entry for each verdict but `no_device_code`, on a driver that is new enough.
std::vector<Coverage> coverage_of(const Binary& binary);

/// "Ampere 8.0 8.6, Hopper 9.0".
std::string generations(const std::vector<Architecture>& gpus);

}  // namespace cuprobe::cli
