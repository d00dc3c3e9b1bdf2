// The GPUs and drivers to check against.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "request.hpp"

namespace cuprobe::cli {

/// One GPU with one driver.
struct Column {
  std::string label;
  Platform platform;
  std::optional<Device> device;  ///< Where it was probed or saved, not named.
  std::size_t gpu_count = 1;     ///< The identical GPUs that it stands for.
};

struct Fleet {
  std::vector<Column> columns;
  std::vector<Error> errors;
  std::vector<std::string> notes;
  bool has_unknown_gpu = false;
};

/// Splits each entry at commas and semicolons. An option that was given must not come out empty.
std::vector<std::string> split_list(const std::vector<std::string>& entries,
                                    const std::string& option);

std::vector<CudaVersion> parse_drivers(const TargetRequest& request);

/// From `--gpu` and `--machine`. Never loads libcuda.
Fleet named_fleet(const TargetRequest& request);

/// Adds a machine's GPUs, with its own driver unless `drivers` has some.
void add_machine(const Machine& machine, const std::string& name,
                 const std::vector<CudaVersion>& drivers, Fleet& fleet);

/// `--machine *.json` leaves every file but the first among the paths. Moves them back.
void reclaim_machines(std::vector<std::string>& paths, TargetRequest& request);

}  // namespace cuprobe::cli
