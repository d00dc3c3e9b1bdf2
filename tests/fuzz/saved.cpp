// Saved `devices` documents. What is read must print, and read back the same.
#include "core/driver/device_table.hpp"
#include "target.hpp"

void fuzz(std::string_view bytes) {
  const auto saved = cuprobe::read_saved_machines(bytes);
  if (!saved) return require_printable(to_string(saved.error()));
  for (const cuprobe::SavedNode& node : saved->nodes) {
    require(node.machine.has_value() != node.error.has_value());
    if (!node.machine) continue;
    const cuprobe::Machine& machine = *node.machine;
    const auto again = cuprobe::machines_from_json(to_json(machine));
    require(again && to_json(again->at(0)) == to_json(machine));
    for (const cuprobe::Device& device : machine.devices) {
      require_printable(to_string(device));
      to_table(device);
    }
  }
}
