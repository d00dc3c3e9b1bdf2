// The GPUs and drivers to check against.
#pragma once

#include <cuprobe/check.hpp>

#include "core/seam.hpp"

namespace cuprobe {

struct Fleet {
  std::vector<Column> columns;
  std::vector<Error> errors;
  std::vector<std::string> notes;
  bool has_unknown_gpu = false;
};

std::vector<CudaVersion> drivers_of(const CheckOptions& options);

/// From the GPUs and machines that were named. Never loads libcuda.
Fleet named_fleet(const CheckOptions& options);

/// Adds a machine's GPUs, with its own driver unless `drivers` has some.
void add_machine(const Machine& machine, const std::string& name,
                 const std::vector<CudaVersion>& drivers, Fleet& fleet);

}  // namespace cuprobe
