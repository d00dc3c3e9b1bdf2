// Hardware, the kernel module, containers and device nodes.
#include "arch/status.hpp"
#include "doctor/rules.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

std::vector<std::string> nodes_with(const SystemFacts& system, Access access) {
  std::vector<std::string> nodes;
  for (const auto& node : system.nodes) {
    if (node.second == access) nodes.push_back(node.first);
  }
  return nodes;
}

std::string module_evidence(const SystemFacts& system) {
  if (!system.module_loaded)
    return "neither /sys/module/nvidia nor /proc/driver/nvidia/version exists";
  return cat("the nvidia kernel module ", system.module_release ? *system.module_release + ' ' : "",
             "is loaded");
}

Finding no_kernel_module(const SystemFacts& system) {
  const PciCard& card = system.pci_cards->front();
  return {"no_kernel_module", Severity::error,
          "There is an NVIDIA GPU, but the nvidia kernel module is not loaded.",
          cat("PCI device ", card.address, " is NVIDIA's",
              card.bound_driver ? ", and is held by " + *card.bound_driver : "", "; ",
              module_evidence(system)),
          cat(card.bound_driver ? "Release the GPU from " + *card.bound_driver + ". " : "",
              "Install NVIDIA's driver", system.container_sign ? " on the host" : "",
              ", then run `sudo modprobe nvidia`. With Secure Boot, the module must be signed.")};
}

void check_nodes(const Facts& facts, Findings& findings) {
  const SystemFacts& system = facts.system;
  std::vector<std::string> missing = nodes_with(system, Access::missing);
  if (system.nodes.size() <= 2) missing.emplace_back("any /dev/nvidiaN");
  // A cuInit that stopped for another reason may not have got as far as creating them.
  const int code = facts.machine.driver.cuda_error.value_or(status::SUCCESS);
  const bool blames_nodes = code == status::UNKNOWN || code == status::OPERATING_SYSTEM ||
                            (code == status::NO_DEVICE && !has_error(findings));
  if (!missing.empty() && blames_nodes) {
    findings.push_back({"device_node_missing", Severity::error,
                        "A device node that CUDA needs is missing.",
                        cat("not found: ", join(missing), "; ", module_evidence(system)),
                        system.container_sign ? "Create them on the host with `nvidia-modprobe -u "
                                                "-c 0`, and start the container again."
                                              : "Run `sudo nvidia-modprobe -u -c 0`."});
  }
  if (const auto forbidden = nodes_with(system, Access::forbidden); !forbidden.empty()) {
    findings.push_back({"device_node_forbidden", Severity::error,
                        "This user may not open the GPU's device nodes.",
                        "no read and write access to " + join(forbidden),
                        "Join the group that owns them (`ls -l /dev/nvidia*`), and log in again."});
  }
}

}  // namespace

void check_system(const Facts& facts, Findings& findings) {
  const SystemFacts& system = facts.system;
  const Driver& driver = facts.machine.driver;
  // WSL and Jetson have neither the usual module nor the usual nodes.
  if (is_ready(facts) || system.wsl || system.jetson || !facts.environment.unmasked.empty()) return;
  const bool has_nodes = nodes_with(system, Access::missing).size() < system.nodes.size();
  const bool has_cards = system.pci_cards && !system.pci_cards->empty();
  // A driver that got far enough to give its own cause is explained by that cause.
  const bool found_nothing = driver.state <= DriverState::no_devices ||
                             driver.cuda_error == status::UNKNOWN ||
                             driver.cuda_error == status::OPERATING_SYSTEM;
  if (!found_nothing) return;

  if (system.pci_cards && !has_cards && !system.module_loaded && !has_nodes) {
    findings.push_back(
        {"no_hardware", Severity::error, "This machine shows no NVIDIA GPU.",
         "no GPU in /sys/bus/pci/devices has NVIDIA's vendor number; " + module_evidence(system),
         "Use a machine with an NVIDIA GPU, or pass one through to this virtual machine."});
  } else if (has_cards && !system.module_loaded) {
    findings.push_back(no_kernel_module(system));
  } else if (system.container_sign && !has_nodes) {
    findings.push_back(
        {"container_without_gpu", Severity::error,
         "This container was started without access to a GPU.",
         cat(*system.container_sign, "; there is no /dev/nvidia* node",
             system.module_loaded ? "; on the host, " + module_evidence(system) : ""),
         "Start it with `docker run --gpus all`, `apptainer --nv` or an nvidia.com/gpu "
         "request. The host needs a GPU and NVIDIA's container toolkit."});
  } else if (system.module_loaded && driver.state == DriverState::not_installed) {
    findings.push_back(
        {"module_without_libcuda", Severity::error,
         "The kernel module is loaded, but libcuda is missing.",
         cat(module_evidence(system), "; ", driver.reason),
         system.container_sign
             ? "Start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility."
             : "Install the driver's libraries of the same release: libcuda1 on Debian, "
               "libnvidia-compute-NNN on Ubuntu, nvidia-driver-cuda-libs on RHEL."});
  } else if (system.module_loaded) {
    check_nodes(facts, findings);
  }
}

}  // namespace cuprobe
