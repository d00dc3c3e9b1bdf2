// What the driver itself answered, and the diagnosis that all the rules make together.
#include "core/doctor/rules.hpp"

#include "core/base/text.hpp"
#include "core/compat/assess.hpp"
#include "core/doctor/uuids.hpp"
#include "core/driver/isolated.hpp"

namespace cuprobe {
namespace {

template <class Key>
struct Advice {
  Key key;
  const char* id;
  const char* cause;
  const char* fix;
  const char* fix_elsewhere =
      "Restart the machine. If that does not help, install NVIDIA's driver again.";
};

constexpr Advice<int> kByCode[] = {
    {status::DEVICE_NOT_LICENSED, to_string(FindingId::vgpu_not_licensed),
     "This virtual GPU has no licence.",
     "Check the licence with `nvidia-smi -q`, and that the nvidia-gridd service has a client token "
     "and reaches the licence server."},
    {status::INSUFFICIENT_LOADER_VERSION, to_string(FindingId::loader_too_old),
     "The driver's loader is too old for the format of a fatbinary.",
     "Update the driver, or build with an older toolkit."},
    {status::FABRIC_NOT_READY, to_string(FindingId::fabric_not_ready),
     "The fabric manager did not set up the GPU fabric in time.",
     "Try again later, or raise CUDA_FABRIC_INIT_TIMEOUT_MS. If it lasts, check the "
     "nvidia-fabricmanager service, and Fabric in `nvidia-smi -q`."},
    {status::SYSTEM_NOT_READY, to_string(FindingId::fabric_not_ready),
     "The system is not ready. With NVSwitch, the fabric manager is the likely cause.",
     "Start the nvidia-fabricmanager service of the same release as the driver."},
    {status::SYSTEM_DRIVER_MISMATCH, to_string(FindingId::driver_mismatch),
     "libcuda and the kernel module are of different releases.",
     "After a driver upgrade, reboot. In a container, remove its own libcuda so that the host's is "
     "used."},
    {status::COMPAT_NOT_SUPPORTED_ON_DEVICE, to_string(FindingId::compat_unsupported_gpu),
     "A forward-compatibility libcuda is in use, on a GPU that it does not cover, such as a "
     "GeForce.",
     "After a driver upgrade, reboot. Otherwise take the compat folder off the loader's path, and "
     "update the host's driver if the code needs it."},
    {status::MPS_CONNECTION_FAILED, to_string(FindingId::mps_unreachable),
     "The MPS server cannot be reached.",
     "Start nvidia-cuda-mps-control and check CUDA_MPS_PIPE_DIRECTORY, or stop using MPS."},
    {status::MPS_RPC_FAILURE, to_string(FindingId::mps_call_failed),
     "A call to the MPS server failed.",
     "Read server.log in CUDA_MPS_LOG_DIRECTORY (/var/log/nvidia-mps), and restart MPS."},
    {status::MPS_SERVER_NOT_READY, to_string(FindingId::mps_not_ready),
     "The MPS server takes no new clients, probably because it is starting or recovering.",
     "Wait, and try again. If it lasts, read server.log in CUDA_MPS_LOG_DIRECTORY."},
    {status::MPS_MAX_CLIENTS_REACHED, to_string(FindingId::mps_full),
     "The MPS server has no room for another client.", "Run fewer processes on this GPU at once."},
    {status::MPS_MAX_CONNECTIONS_REACHED, to_string(FindingId::mps_full),
     "The MPS clients have used up the GPU's connections.",
     "Run fewer processes on this GPU at once, or lower CUDA_DEVICE_MAX_CONNECTIONS."},
    {status::UNKNOWN, to_string(FindingId::driver_unknown_error),
     "The driver failed without a cause. Often nvidia-uvm is out of reach, or stale after a "
     "suspend.",
     "Check /dev/nvidia-uvm, then `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`, or reboot."},
};

constexpr Advice<DriverState> kByState[] = {
    {DriverState::not_installed, to_string(FindingId::no_libcuda), "No libcuda was found.",
     "Install NVIDIA's driver; the CUDA toolkit alone does not bring it.",
     "Install NVIDIA's driver; the CUDA toolkit alone does not bring it."},
    {DriverState::no_devices, to_string(FindingId::no_devices), "The driver sees no GPU.",
     "Compare with `nvidia-smi -L`, and look for NVRM lines in `dmesg`.",
     "Compare with `nvidia-smi -L`, and look for an error on the GPU in Device Manager."},
    {DriverState::init_failed, to_string(FindingId::init_failed), "The driver did not start.",
     "Look for NVRM lines in `dmesg`."},
    {DriverState::timed_out, to_string(FindingId::driver_hang),
     "The driver did not answer in time.",
     "Try a longer timeout. If it still hangs, look for Xid lines in `dmesg`, and reboot."},
    {DriverState::crashed, to_string(FindingId::driver_crash),
     "The driver crashed the process that asked it.",
     "Reinstall the driver, and check that all of its libraries are of one release."},
};

std::string evidence_of(const Facts& facts) {
  const Driver& driver = facts.machine.driver;
  const auto& module = facts.system.module_release;
  return cat(
      driver.cuda_error ? "the driver gave " + status_name(*driver.cuda_error) : driver.reason,
      facts.library.used ? cat("; libcuda is ", *facts.library.used) : "",
      module ? "; the kernel module is " + *module : "");
}

void check_compute_modes(const std::vector<Device>& devices, Findings& findings) {
  std::vector<int> prohibited;
  for (const Device& device : devices) {
    if (device.compute_mode == ComputeMode::prohibited) prohibited.push_back(device.index);
  }
  if (prohibited.empty()) return;
  const bool all = prohibited.size() == devices.size();
  findings.push_back(
      {to_string(FindingId::compute_prohibited), all ? Severity::error : Severity::warning,
       all ? "Every GPU is set to refuse compute work." : "A GPU is set to refuse compute work.",
       "the compute mode is prohibited on device " + join(prohibited),
       "Run `sudo nvidia-smi --compute-mode=DEFAULT`."});
}

constexpr const char* kFixOnWsl =
    "On WSL the driver is installed on Windows, never inside. There, check the GPU with "
    "`nvidia-smi`, update NVIDIA's driver, and run `wsl --update` and then `wsl --shutdown`.";

bool has_failed(const ContextTrial& trial) {
  return trial.created == false || trial.lost_the_driver;
}

bool has_made_context(const Facts& facts) {
  return find_with(facts.contexts, &ContextTrial::created, true) != nullptr;
}

/// A vGPU's name ends in its memory and its series, as "GRID T4-2B" does. The series A and B are
/// for desktops, and only C and Q have CUDA.
bool is_vgpu_without_cuda(std::string_view name) {
  std::string_view type = name.substr(std::min(name.rfind('-'), name.size()));
  return consume(type, "-") && consume_number(type) && (type == "A" || type == "B" || type == "B4");
}

void check_contexts(const Facts& facts, Findings& findings) {
  for (std::size_t i = 0; i < facts.contexts.size(); ++i) {
    const ContextTrial& trial = facts.contexts[i];
    const Device& device = facts.machine.devices[i];
    if (!has_failed(trial) || device.compute_mode == ComputeMode::prohibited) continue;
    if (is_vgpu_without_cuda(device.name)) {
      findings.push_back({to_string(FindingId::context_failed),
                          has_made_context(facts) ? Severity::warning : Severity::error,
                          cat("GPU ", device.index, " is a vGPU of a type that has no CUDA."),
                          cat("its name is ", device.name, "; ", trial.reason),
                          "Have the host give this machine a vGPU type that ends in C or Q."});
      continue;
    }
    const bool is_busy = trial.cuda_error == status::OUT_OF_MEMORY ||
                         (trial.cuda_error == status::DEVICE_UNAVAILABLE &&
                          device.compute_mode == ComputeMode::exclusive_process);
    const char* fix = kIsLinux ? "Look for Xid lines in `dmesg`, and for errors in `nvidia-smi "
                                 "-q`. Reset the GPU, or reboot."
                               : "Restart the machine.";
    if (facts.system.wsl) fix = kFixOnWsl;
    if (is_busy) {
      fix = "`nvidia-smi` lists the processes that use it. Wait for them, or use another GPU.";
    }
    findings.push_back({to_string(FindingId::context_failed),
                        is_busy || has_made_context(facts) ? Severity::warning : Severity::error,
                        cat("GPU ", device.index,
                            is_busy ? " is busy, and has no room for another process."
                                    : " does not give a context, so no program can use it."),
                        trial.reason, fix});
  }
}

void check_memory_pools(const std::vector<Device>& devices, Findings& findings) {
  std::vector<int> without;
  for (const Device& device : devices) {
    const auto pools = device.attributes.find("memory_pools_supported");
    if (pools != device.attributes.end() && pools->second == 0) without.push_back(device.index);
  }
  if (without.empty()) return;
  findings.push_back(
      {to_string(FindingId::no_memory_pools), Severity::note,
       "A GPU has no memory pools, so cudaMallocAsync gives \"operation not supported\" (801).",
       "memory_pools_supported is 0 on device " + join(without),
       "Turn off the program's asynchronous allocator."});
}

/// Last of the checks of the machine: it speaks for a failure that no other rule has explained.
void check_driver(const Facts& facts, Findings& findings) {
  const Driver& driver = facts.machine.driver;
  const auto add = [&](const auto& row, bool blames_driver) {
    const char* fix = kIsLinux ? row.fix : row.fix_elsewhere;
    findings.push_back({row.id, Severity::error, row.cause, evidence_of(facts),
                        facts.system.wsl && blames_driver ? kFixOnWsl : fix});
  };
  const auto* by_code = find_with(kByCode, &Advice<int>::key, driver.cuda_error);
  const auto* by_state = find_with(kByState, &Advice<DriverState>::key, driver.state);
  const bool gave_no_answer =
      driver.state == DriverState::timed_out || driver.state == DriverState::crashed;
  if (by_code != nullptr) {
    // Its advice is a guess, which a known cause replaces.
    const bool is_vague = by_code->key == status::UNKNOWN;
    const bool is_mismatch = by_code->key == status::SYSTEM_DRIVER_MISMATCH;
    const bool is_explained =
        is_vague ? has_error(findings)
                 : is_mismatch && find_with(findings, &Finding::id,
                                            to_string(FindingId::compat_mismatch)) != nullptr;
    if (!is_explained) add(*by_code, is_vague || is_mismatch);
  } else if (by_state != nullptr && (!has_error(findings) || gave_no_answer)) {
    add(*by_state, true);
  }
  check_compute_modes(facts.machine.devices, findings);
  check_contexts(facts, findings);
  check_memory_pools(facts.machine.devices, findings);
}

}  // namespace

const char* to_string(Severity severity) { return name_of(severity, "error", "warning", "note"); }

bool has_error(const Findings& findings) {
  return find_with(findings, &Finding::severity, Severity::error) != nullptr;
}

Diagnosis diagnose_from(const Facts& facts) {
  Diagnosis diagnosis{facts.machine, {}, false, {}};
  for (const auto check : {check_library, check_environment, check_system, check_driver}) {
    check(facts, diagnosis.findings);
  }

  std::stable_sort(diagnosis.findings.begin(), diagnosis.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
  diagnosis.usable = is_ready(facts) && any(facts.machine.devices, [](const Device& device) {
                       return device.compute_mode != ComputeMode::prohibited;
                     });
  if (any(facts.contexts, has_failed) && !has_made_context(facts)) diagnosis.usable = false;
  diagnosis.passed = diagnosis.usable && !has_error(diagnosis.findings);
  return diagnosis;
}

Diagnosis diagnose(const DoctorOptions& options, const ProbeOptions& probe_options) {
  Diagnosis diagnosis = diagnose_from(gather_facts(options, probe_options));
  if (options.hide_uuids) hide_uuids(diagnosis);
  diagnosis.causes = diagnosis.findings;
  return diagnosis;
}

}  // namespace cuprobe
