// Lists a machine's GPUs, and the GPUs that are known by name.
#include <string>
#include <vector>

#include <cuprobe/catalog.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/version.hpp>

#include "core/base/text.hpp"
#include "core/driver/device_table.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/present/listings.hpp"
#include "tool/present/page.hpp"

namespace cuprobe {
namespace {

/// Keeps the table of GPUs within 100 columns.
constexpr std::size_t kProductsWidth = 62;

std::string line_on_driver(const Driver& driver) {
  return printable(cat("Driver: ", driver.state,
                       driver.version ? cat(", CUDA ", *driver.version) : "",
                       driver.module_loading ? cat(", ", *driver.module_loading, " loading") : "",
                       driver.path ? ", " + *driver.path : ""));
}

}  // namespace

std::string devices_text(const Machine& machine, Length length) {
  if (machine.devices.empty()) return to_string(machine.driver) + '\n';
  std::string text = length == Length::full ? line_on_driver(machine.driver) + '\n' : "";
  for (const Device& device : machine.devices) {
    text += length == Length::full ? '\n' + to_table(device) : to_string(device) + '\n';
  }
  return text;
}

std::vector<std::string> lines_on_machine(const Machine& machine, Length length) {
  std::vector<std::string> lines{
      cat(line_on_driver(machine.driver), " (cuprobe ", library_version(), ')')};
  for (const Device& device : machine.devices) {
    // nvidia-smi numbers GPUs differently, so the index alone does not say which one this is.
    lines.push_back(cat(device, device.pci_bus_id ? " at " + *device.pci_bus_id : "",
                        device.uuid && length == Length::full ? ", " + *device.uuid : ""));
  }
  return lines;
}

std::string gpus_text() {
  Table rows{{{"GPU"}, {"architecture"}, {"first driver"}, {"products"}}};
  for (const Architecture& known : known_architectures()) {
    rows.push_back({sm_name(known.compute_capability), known.name.value_or(""),
                    to_string(known.first_driver), Cell()});
    for (const std::string& product : known.products) {
      std::string& line = rows.back().back().text;
      if (line.empty()) {
        line = product;
      } else if (line.size() + product.size() < kProductsWidth) {
        line += ", " + product;
      } else {
        line += ',';
        rows.push_back({Cell(), Cell(), Cell(), product});
      }
    }
  }
  return to_text(rows);
}

}  // namespace cuprobe
