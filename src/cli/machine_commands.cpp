// `devices`, `doctor` and `gpus`.
#include "document.hpp"
#include "request.hpp"

namespace cuprobe::cli {
namespace {

std::string driver_line(const Driver& driver) {
  std::string line = std::string("Driver: ") + to_string(driver.state);
  if (driver.version) line += ", CUDA " + to_string(*driver.version);
  if (driver.module_loading)
    line += std::string(", ") + to_string(*driver.module_loading) + " loading";
  if (driver.path) line += ", " + printable(*driver.path);
  return line;
}

void say_devices(const Machine& machine, bool full) {
  if (machine.devices.empty()) return say(to_string(machine.driver));
  if (full) say(driver_line(machine.driver));
  for (const Device& device : machine.devices) {
    std::string text = full ? '\n' + to_table(device) : to_string(device) + '\n';
    text.pop_back();
    say(text);
  }
  if (!machine.driver.reason.empty()) complain(machine.driver.reason);
}

void say_diagnosis(const Diagnosis& diagnosis) {
  say(std::string("cuprobe ") + library_version() + ": " +
      (diagnosis.usable ? paint("CUDA is usable", Colour::good)
                        : paint("CUDA is not usable", Colour::bad)));
  say(driver_line(diagnosis.machine.driver));
  for (const Device& device : diagnosis.machine.devices) {
    // nvidia-smi numbers GPUs differently, so the index alone does not say which one this is.
    say(to_string(device) + printable((device.pci_bus_id ? " at " + *device.pci_bus_id : "") +
                                      (device.uuid ? ", " + *device.uuid : "")));
  }
  for (const Finding& finding : diagnosis.findings) {
    constexpr std::array kColours{Colour::bad, Colour::warning, Colour::plain};
    const Colour colour = kColours.at(static_cast<std::size_t>(finding.severity));
    say('\n' + paint(to_string(finding.severity), colour) + " [" + finding.id + "] " +
        printable(finding.cause));
    say("  evidence: " + printable(finding.evidence));
    say("  fix: " + printable(finding.fix));
  }
}

}  // namespace

Exit run_devices(const Request& request) {
  Machine machine = probe_isolated(request.probe);
  const std::size_t count = machine.devices.size();
  if (request.index) {
    const auto is_other = [&](const Device& device) { return device.index != request.index; };
    auto& devices = machine.devices;
    devices.erase(std::remove_if(devices.begin(), devices.end(), is_other), devices.end());
    if (devices.empty()) {
      throw UsageError{
          "there is no device " + std::to_string(*request.index) + ": " +
          (count > 0 ? "this machine has " + counted(count, "GPU") : machine.driver.reason)};
    }
  }
  request.json ? say(to_json(machine)) : say_devices(machine, request.full);
  return Exit::done;
}

Exit run_doctor(const Request& request) {
  const Diagnosis diagnosis = diagnose(request.doctor, request.probe);
  request.json ? say(to_json(diagnosis)) : say_diagnosis(diagnosis);
  complain(diagnosis.errors);
  if (!diagnosis.errors.empty()) return Exit::bad_input;
  return diagnosis.usable ? Exit::done : Exit::failed;
}

Exit run_gpus(const Request& request) {
  Json document = new_document("gpus");
  std::vector<Row> rows{{{"GPU"}, {"architecture"}, {"first driver"}, {"products"}}};
  for (const Architecture& known : known_architectures()) {
    document["architectures"].push_back(
        {{"gpu", sm_name(known.compute_capability)},
         {"compute_capability", to_string(known.compute_capability)},
         {"name", known.name ? Json(*known.name) : Json()},
         {"first_driver", to_string(known.first_driver)},
         {"products", known.products}});
    rows.push_back({sm_name(known.compute_capability), known.name.value_or(""),
                    to_string(known.first_driver), listed(known.products)});
  }
  request.json ? say_json(document) : say_table(rows);
  return Exit::done;
}

}  // namespace cuprobe::cli
