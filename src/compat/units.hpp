// From containers to units: what loads by itself, and what goes through a device link.
#pragma once

#include <vector>

#include "compat/selection.hpp"

namespace cuprobe {

struct Unit {
  const Container* container = nullptr;  ///< Null for code that cannot be read.
  Choice choice;
  bool relinked = false;  ///< No linked cubin fits, so the driver links it again at load time.
  const Container* link = nullptr;  ///< The device link whose cubin holds it.
  bool general = false;   ///< Not specialised for other GPUs on purpose. Set by mark_general().
  CudaVersion runtime{};  ///< The CUDA runtime that has to start before it can load.
  int driver_error = 0;   ///< With Cause::refused_by_driver.
};

std::vector<Unit> find_units(const Binary& binary, const Platform& platform);

/// The cubin, its own or its link's, that a unit loses because it was built with `--concat`.
const Image* hidden_from(const Unit& unit, const Platform& platform);

/// The oldest driver on which the CUDA runtime that a file needs will start.
CudaVersion runtime_needs(const Binary& binary);

}  // namespace cuprobe
