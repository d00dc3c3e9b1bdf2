#pragma once

#include <string>

#include <cuprobe/machine.hpp>

#include "driver/api.hpp"

namespace cuprobe {

/// libcuda as far as it has answered. `api` may be called only while ready() holds.
struct Libcuda {
  Driver driver;
  Api api;

  bool ready() const { return driver.state == DriverState::ready; }
  /// Records that `call` failed.
  void give_up(const char* call, int code);
};

/// Finds and loads libcuda and asks its version. Does not call `cuInit`.
/// The known places are looked for below `root`.
Libcuda load_libcuda(const std::string& explicit_path, const std::string& root = "");

/// Whether this process has called `cuInit` on the libcuda that load_libcuda() would give.
/// Loads nothing.
bool is_initialised(const std::string& explicit_path);

}  // namespace cuprobe
