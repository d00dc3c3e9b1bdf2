// Saved `devices` documents. What is read must print, and read back the same.
#include "target.hpp"

void fuzz(std::string_view bytes) {
  const auto machines = cuprobe::machines_from_json(bytes);
  if (!machines) return require_printable(to_string(machines.error()));
  for (const cuprobe::Machine& machine : *machines) {
    const auto again = cuprobe::machines_from_json(to_json(machine));
    require(again && to_json(again->at(0)) == to_json(machine));
    for (const cuprobe::Device& device : machine.devices) {
      require_printable(to_string(device));
      to_table(device);
    }
  }
}
