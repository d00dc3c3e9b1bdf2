// NVIDIA's GPUs, by their PCI device ids and by the names under which they are sold.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <cuprobe/catalog.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

// What a GPU's PCI device id says of it. That is all there is to go by when no driver runs it.

enum class KernelModule { proprietary, open };

/// A run of device ids that have all of this in common.
struct Chip {
  unsigned first_id;
  const char* generation;             ///< "Pascal".
  Capability capability;              ///< The lowest in the run.
  std::optional<KernelModule> needs;  ///< Empty where either module will do.
  bool has_mig;
};

/// Null for an id that is newer than the table.
const Chip* find_chip(unsigned device_id);

// The names under which GPUs are sold. They stand apart from releases.hpp, so that a program that
// only probes does not link them.

enum class Market {
  data_centre,  ///< Forward compatibility covers it.
  other,
};

struct Product {
  std::string_view name;
  Capability capability;
  Market market;
};

/// Oldest first. A name that was sold with two chips is listed for both.
const std::vector<Product>& known_products();

/// Every known capability, oldest first.
std::vector<Architecture> known_architectures();

/// False also for a name that is not known, and for a bare capability.
bool is_data_centre_gpu(std::string_view name);

}  // namespace cuprobe
