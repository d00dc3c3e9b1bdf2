// The rules on a machine's hardware, its kernel module, containers and device nodes.
#include <cuprobe/catalog.hpp>

#include "core/base/text.hpp"
#include "core/doctor/rules.hpp"
#include "core/nvidia/gpus.hpp"

namespace cuprobe {

// GPUs that the installed driver cannot run. They show only on the PCI bus.

namespace {

struct InstalledDriver {
  CudaVersion cuda;
  std::string evidence;
};

/// The kernel module decides. Where it has refused to load, libcuda shows which one was installed.
std::optional<InstalledDriver> installed_driver(const Facts& facts) {
  if (const auto branch = branch_of(facts.system.module_release)) {
    const bool is_past_table = branch > driver_release(newest_known_cuda());
    const auto cuda = is_past_table ? newest_known_cuda() : cuda_of_release(*branch);
    if (!cuda) return std::nullopt;
    return InstalledDriver{*cuda, "the kernel module is " + *facts.system.module_release};
  }
  const auto& version = facts.machine.driver.version;
  const auto& used = facts.library.used;
  if (!version || (used && used->file.kind == LibcudaFile::Kind::compat)) return std::nullopt;
  return InstalledDriver{*version, cat("libcuda is for CUDA ", *version)};
}

int release_of(CudaVersion version) { return driver_release(version).value_or(0); }

const Chip* chip_of(const PciCard& card) {
  return card.device_id ? find_chip(*card.device_id) : nullptr;
}

/// With the release and the kernel module that the GPU needs.
std::string install_advice(const Chip& chip, const GpuSystem& system) {
  const std::string where = system.container_sign ? " on the host" : "";
  if (chip.capability < Capability{3, 0}) {
    return "Use a newer GPU: no driver after R390 supports this one, and no toolkit after CUDA 8";
  }
  if (const auto last = last_driver_for(chip.capability)) {
    return cat("Install NVIDIA's driver R", release_of(*last), where,
               ", with the proprietary kernel module (nvidia-driver-", release_of(*last),
               " on Ubuntu)");
  }
  // 12.7 was a driver only, and ran no Blackwell that was sold.
  const Target native{ImageKind::cubin, chip.capability, Suffix::none};
  const int first = release_of(first_toolkit_for(native).value_or(CudaVersion{}));
  return cat(
      "Install a current NVIDIA driver (R", first, " or later)", where,
      chip.needs == KernelModule::open
          ? ", with the open kernel module (nvidia-open, or nvidia-driver-NNN-open on Ubuntu)"
          : "");
}

std::optional<Finding> fault_of(const PciCard& card, const Facts& facts) {
  const Chip* chip = chip_of(card);
  const auto driver = installed_driver(facts);
  if (chip == nullptr || !driver) return std::nullopt;
  const auto fault = [&](const char* id, const std::string& cause) {
    return Finding{id, Severity::error, cause,
                   cat("PCI device ", card.address, " has the id ", hex(*card.device_id),
                       ", which is ", chip->generation, "; ", driver->evidence),
                   install_advice(*chip, facts.system) + '.'};
  };
  const auto last = last_driver_for(chip->capability);
  const std::optional<bool>& is_open = facts.system.module_is_open;
  if (last && driver->cuda > *last) {
    return fault(to_string(FindingId::gpu_dropped_by_driver),
                 cat("The installed driver no longer supports this ", chip->generation, " GPU."));
  }
  if (chip->needs == KernelModule::open && is_open == false) {
    return fault(to_string(FindingId::open_module_needed),
                 cat("The proprietary kernel module is loaded, and a ", chip->generation,
                     " GPU needs the open one."));
  }
  if (chip->needs == KernelModule::proprietary && is_open == true) {
    return fault(to_string(FindingId::proprietary_module_needed),
                 cat("The open kernel module is loaded, and a ", chip->generation,
                     " GPU needs the proprietary one."));
  }
  if (driver->cuda < earliest_driver_for(chip->capability) && card.bound_driver != "nvidia") {
    return fault(
        to_string(FindingId::gpu_newer_than_driver),
        cat("The installed driver is probably too old for this ", chip->generation, " GPU."));
  }
  return std::nullopt;
}

/// Returns whether the driver can run none of the GPUs.
bool check_cards(const Facts& facts, Findings& findings) {
  if (!facts.system.pci_cards) return false;
  const bool some_gpu_works = is_ready(facts) || !facts.environment.unmasked.empty();
  Findings faults;
  std::size_t sound = 0;
  for (const PciCard& card : *facts.system.pci_cards) {
    // Beside one that works, a GPU under nouveau or vfio-pci was probably put there on purpose.
    if (some_gpu_works && card.bound_driver && card.bound_driver != "nvidia") continue;
    auto fault = fault_of(card, facts);
    if (!fault) {
      ++sound;
    } else if (find_with(faults, &Finding::cause, fault->cause) == nullptr) {
      faults.push_back(std::move(*fault));
    }
  }
  // Where the driver runs a GPU that our tables say it cannot, the driver is right.
  if (some_gpu_works && sound == 0) return false;
  for (Finding& fault : faults) {
    if (sound > 0) fault.severity = Severity::warning;
    findings.push_back(std::move(fault));
  }
  return sound == 0 && !faults.empty();
}

// Hardware, the kernel module, containers and device nodes.

using Nodes = std::map<std::string, Access>;

std::vector<std::string> nodes_with(const Nodes& nodes, Access access) {
  std::vector<std::string> names;
  for (const auto& node : nodes) {
    if (node.second == access) names.push_back(node.first);
  }
  return names;
}

std::vector<std::string> nodes_with(const GpuSystem& system, Access access) {
  Nodes all = system.control_nodes;
  all.insert(system.card_nodes.begin(), system.card_nodes.end());
  return nodes_with(all, access);
}

bool has_nodes(const GpuSystem& system) {
  return !system.card_nodes.empty() ||
         nodes_with(system.control_nodes, Access::missing).size() < system.control_nodes.size();
}

std::string module_evidence(const GpuSystem& system) {
  if (!system.module_loaded) {
    return "neither /sys/module/nvidia nor /proc/driver/nvidia/version exists";
  }
  return cat("the nvidia kernel module ", system.module_release ? *system.module_release + ' ' : "",
             "is loaded");
}

Finding no_kernel_module(const GpuSystem& system) {
  const PciCard& card = system.pci_cards->front();
  const Chip* chip = chip_of(card);
  return {to_string(FindingId::no_kernel_module), Severity::error,
          "There is an NVIDIA GPU, but the nvidia kernel module is not loaded.",
          cat("PCI device ", card.address, " is NVIDIA's",
              card.bound_driver ? ", and is held by " + *card.bound_driver : "", "; ",
              module_evidence(system)),
          cat(card.bound_driver ? "Release the GPU from " + *card.bound_driver + ". " : "",
              chip != nullptr
                  ? install_advice(*chip, system)
                  : cat("Install NVIDIA's driver", system.container_sign ? " on the host" : ""),
              ". Then run `sudo modprobe nvidia`. With Secure Boot, the module must be signed.")};
}

Finding container_without_gpu(const std::string& evidence) {
  return {to_string(FindingId::container_without_gpu), Severity::error,
          "This container was started without access to a GPU.", evidence,
          "Start it with `docker run --gpus all`, `apptainer --nv` or an nvidia.com/gpu "
          "request. The host needs a GPU and NVIDIA's container toolkit."};
}

/// A device cgroup refuses with EPERM, whatever the node's owner and mode.
void check_blocked_nodes(const Facts& facts, Findings& findings) {
  const GpuSystem& system = facts.system;
  const bool blocks_control = !nodes_with(system.control_nodes, Access::blocked).empty();
  const std::size_t blocked_cards = nodes_with(system.card_nodes, Access::blocked).size();
  // A job or container that was given some of the GPUs is rightly kept from the others.
  if (!blocks_control && (blocked_cards == 0 || blocked_cards < system.card_nodes.size())) return;
  const std::string evidence =
      "\"operation not permitted\" for " + join(nodes_with(system, Access::blocked));
  if (system.container_sign && (blocks_control || !facts.environment.in_slurm_job)) {
    return findings.push_back(
        {to_string(FindingId::container_lost_gpu), Severity::error,
         "This container's cgroup does not allow the GPU. If it once worked, `systemctl "
         "daemon-reload` on the host or an update of the container has probably taken it away.",
         cat(*system.container_sign, "; ", evidence),
         "Restart the container. To keep it from happening again, give it the GPU through CDI "
         "(`--device nvidia.com/gpu=all`), or also name each /dev/nvidia* node with `--device`."});
  }
  findings.push_back(
      {to_string(FindingId::device_node_blocked), Severity::error,
       "The GPU is closed to this process, probably by a device cgroup.", evidence,
       "In a Slurm job, ask for a GPU with `--gres=gpu:1`. For a systemd service, check "
       "DeviceAllow. In a container, restart it."});
}

std::optional<Finding> missing_nodes(const Facts& facts, const Findings& earlier) {
  const GpuSystem& system = facts.system;
  std::vector<std::string> missing = nodes_with(system, Access::missing);
  if (system.card_nodes.empty()) missing.emplace_back("any /dev/nvidiaN");
  // A cuInit that stopped for another reason may not have got as far as creating them.
  const int code = facts.machine.driver.cuda_error.value_or(status::SUCCESS);
  const bool blames_nodes = code == status::UNKNOWN || code == status::OPERATING_SYSTEM ||
                            (code == status::NO_DEVICE && !has_error(earlier));
  if (missing.empty() || !blames_nodes) return std::nullopt;
  return Finding{to_string(FindingId::device_node_missing), Severity::error,
                 "A device node that CUDA needs is missing.",
                 cat("not found: ", join(missing), "; ", module_evidence(system)),
                 system.container_sign
                     ? "Create them on the host with `nvidia-modprobe -u -c 0`, and start the "
                       "container again."
                     : "Run `sudo nvidia-modprobe -u -c 0`."};
}

/// Nothing in /proc says whether MIG mode is on, so this is the last suspect, and a mere guess.
void check_mig(const Facts& facts, Findings& findings) {
  const GpuSystem& system = facts.system;
  const Driver& driver = facts.machine.driver;
  const bool fits_error =
      driver.state == DriverState::no_devices || driver.cuda_error == status::NOT_INITIALIZED;
  const auto cannot_mig = [](const PciCard& card) {
    return chip_of(card) != nullptr && !chip_of(card)->has_mig;
  };
  const bool lacks_mig = system.pci_cards && any(*system.pci_cards, cannot_mig);
  if (!fits_error || lacks_mig || system.mig.gpus == 0 || system.mig.compute_instances > 0) return;
  const bool is_sure = system.mig.gpu_instances > 0;
  findings.push_back(
      {to_string(FindingId::mig_without_instance), Severity::error,
       is_sure ? "The GPU is in MIG mode, and has no compute instance for CUDA to use."
               : "The GPU is probably in MIG mode, with no instance for CUDA to use.",
       cat("the driver shows no device, and /proc/driver/nvidia/capabilities lists ",
           count_of(system.mig.gpu_instances, "GPU instance"), " and no compute instance"),
       is_sure
           ? "Create one with `sudo nvidia-smi mig -cci`."
           : "If `nvidia-smi` shows MIG as enabled, create an instance with `sudo nvidia-smi mig "
             "-cgi 0 -C`, or leave the mode with `sudo nvidia-smi -mig 0`."});
}

/// The module and libcuda are there, and yet the driver finds no GPU.
void check_access(const Facts& facts, Findings& findings) {
  const std::size_t before = findings.size();
  check_blocked_nodes(facts, findings);
  if (const auto forbidden = nodes_with(facts.system, Access::forbidden); !forbidden.empty()) {
    findings.push_back(
        {to_string(FindingId::device_node_forbidden), Severity::error,
         "This user may not open the GPU's device nodes.",
         "no read and write access to " + join(forbidden),
         "Join the group that owns them (`ls -l /dev/nvidia*`), and log in again. If "
         "they are open to everyone, look for a denial by SELinux or AppArmor."});
  }
  if (auto missing = missing_nodes(facts, findings)) findings.push_back(std::move(*missing));
  if (findings.size() == before) check_mig(facts, findings);
}

void check_wsl(const Facts& facts, Findings& findings) {
  const GpuSystem& system = facts.system;
  if (system.is_wsl_1 && !is_ready(facts)) {
    findings.insert(
        findings.begin(),
        {to_string(FindingId::wsl_1), Severity::error, "This is WSL 1, which cannot reach a GPU.",
         "the kernel's release ends in -Microsoft, and there is no /dev/dxg",
         "In PowerShell, run `wsl --list --verbose` for this distribution's name, and then "
         "`wsl --set-version NAME 2`. Install NVIDIA's driver on Windows, never inside."});
    return;
  }
  if (!system.container_sign || is_ready(facts)) return;
  if (facts.machine.driver.cuda_error == status::NOT_FOUND) {
    findings.push_back(
        {to_string(FindingId::wsl_container_outdated), Severity::error,
         "The container runtime is probably older than the Windows driver, and does not mount "
         "libnvdxgdmal.so.1, which R555 and later need.",
         cat("the driver gave ", status_name(status::NOT_FOUND), " on WSL; ",
             *system.container_sign),
         "Update Docker Desktop to 4.31 or later, or NVIDIA's container toolkit to 1.14.4 or "
         "later, and create the container again."});
  } else if (!system.has_wsl_node) {
    findings.push_back(
        container_without_gpu(*system.container_sign + "; on WSL, there is no /dev/dxg"));
  }
}

/// A note, since the machine's own programs are not affected.
void check_docker(const Facts& facts, Findings& findings) {
  const DockerSupport support = facts.system.docker;
  if (!is_ready(facts) || facts.system.container_sign) return;
  if (support != DockerSupport::none && support != DockerSupport::cdi_only) return;
  const bool has_cdi = support == DockerSupport::cdi_only;
  findings.push_back(
      {to_string(FindingId::docker_without_gpu), Severity::note,
       has_cdi ? "Docker gives a container a GPU only through CDI, so `docker run --gpus` may fail."
               : "Docker has no GPU support here, so `docker run --gpus` fails.",
       "dockerd is installed, with no nvidia-container-runtime-hook and no nvidia runtime in "
       "/etc/docker/daemon.json",
       cat(has_cdi ? "Use `--device nvidia.com/gpu=all`. Or install" : "Install",
           " NVIDIA's container toolkit, run `sudo nvidia-ctk runtime configure --runtime=docker`, "
           "and restart Docker.")});
}

/// A driver that got far enough to give its own cause is explained by that cause.
bool found_nothing(const Driver& driver) {
  constexpr DriverState kStates[] = {DriverState::not_installed, DriverState::unloadable,
                                     DriverState::stub, DriverState::no_devices};
  constexpr int kVagueErrors[] = {status::UNKNOWN, status::OPERATING_SYSTEM,
                                  status::NOT_INITIALIZED};
  return includes(kStates, driver.state) || includes(kVagueErrors, driver.cuda_error);
}

}  // namespace

void check_system(const Facts& facts, Findings& findings) {
  const GpuSystem& system = facts.system;
  const Driver& driver = facts.machine.driver;
  check_docker(facts, findings);
  // WSL and Jetson have neither the usual module nor the usual nodes.
  if (system.wsl) return check_wsl(facts, findings);
  if (system.jetson || check_cards(facts, findings)) return;
  if (!found_nothing(driver) || !facts.environment.unmasked.empty()) return;

  const bool has_cards = system.pci_cards && !system.pci_cards->empty();
  if (system.pci_cards && !has_cards && !system.module_loaded && !has_nodes(system)) {
    findings.push_back(
        {to_string(FindingId::no_hardware), Severity::error, "This machine shows no NVIDIA GPU.",
         "no GPU in /sys/bus/pci/devices has NVIDIA's vendor number; " + module_evidence(system),
         "Use a machine with an NVIDIA GPU, or pass one through to this virtual machine."});
  } else if (has_cards && !system.module_loaded) {
    findings.push_back(no_kernel_module(system));
  } else if (system.container_sign && !has_nodes(system)) {
    findings.push_back(container_without_gpu(
        cat(*system.container_sign, "; there is no /dev/nvidia* node",
            system.module_loaded ? "; on the host, " + module_evidence(system) : "")));
  } else if (system.module_loaded && driver.state == DriverState::not_installed) {
    findings.push_back(
        {to_string(FindingId::module_without_libcuda), Severity::error,
         "The kernel module is loaded, but libcuda is missing.",
         cat(module_evidence(system), "; ", driver.reason),
         system.container_sign
             ? "Start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility."
             : "Install the driver's libraries of the same release: libcuda1 on Debian, "
               "libnvidia-compute-NNN on Ubuntu, nvidia-driver-cuda-libs on RHEL."});
  } else if (system.module_loaded || has_nodes(system)) {
    check_access(facts, findings);
  }
}

}  // namespace cuprobe
