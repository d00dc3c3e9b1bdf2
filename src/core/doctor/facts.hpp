// Everything that the diagnosis of a machine rests on.
#pragma once

#include <cuprobe/doctor.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/doctor/libcuda_copy.hpp"
#include "core/driver/jit_settings.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/driver/probe.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/files.hpp"

namespace cuprobe {

// What Linux shows of NVIDIA's hardware and kernel module, in /proc, /sys and /dev.

/// An NVIDIA display or compute controller on the PCI bus.
struct PciCard {
  std::string address;
  std::optional<unsigned> device_id;
  std::optional<std::string> bound_driver;
};

/// What the kernel module lists under /proc/driver/nvidia/capabilities. It lists every GPU there,
/// whether or not it is in MIG mode.
struct MigListing {
  std::size_t gpus = 0;
  std::size_t gpu_instances = 0;
  std::size_t compute_instances = 0;
};

/// How Docker on this machine can give a container a GPU.
enum class DockerSupport { no_docker, none, cdi_only, whole };

struct GpuSystem {
  std::optional<std::vector<PciCard>> pci_cards;  ///< Empty where the bus cannot be seen.
  bool module_loaded = false;
  std::optional<std::string> module_release;  ///< "580.178.04".
  std::optional<bool> module_is_open;         ///< The open kernel module, or the proprietary one.
  std::size_t module_cards = 0;
  MigListing mig;
  std::optional<std::string> container_sign;  ///< What shows that this is a container.
  bool wsl = false;
  bool has_wsl_node = false;  ///< /dev/dxg, through which WSL reaches the GPU.
  bool is_wsl_1 = false;
  bool jetson = false;
  DockerSupport docker = DockerSupport::no_docker;
  std::map<std::string, Access> control_nodes;  ///< Those that CUDA needs, even if missing.
  std::map<std::string, Access> card_nodes;     ///< Each /dev/nvidiaN that exists.
};

// Everything that a diagnosis rests on. Gathering reads the machine; the rules read only this.

struct LibraryFacts {
  std::optional<LibcudaCopy> used;
  std::vector<LibcudaCopy> others;         ///< In the loader's order.
  std::optional<LibcudaCopy> unversioned;  ///< What a program gets that asks for plain libcuda.so.
  bool has_jit_compiler = false;
};

struct EnvironmentFacts {
  std::map<std::string, std::string> variables;  ///< Those of CUDA's that are set.
  JitSettings jit;
  std::optional<std::string> cache_disabled_by;
  bool in_slurm_job = false;
  std::optional<std::string> unwritable_cache;
  /// The GPUs that show once the variables that choose among them are unset, where that was tried.
  std::vector<Device> unmasked;
};

struct Facts {
  Machine machine;
  std::vector<ContextTrial> contexts;  ///< One for each device, where they were tried.
  GpuSystem system;
  LibraryFacts library;
  EnvironmentFacts environment;
};

/// For another process of this machine, from what its driver answered and the variables it had.
Facts facts_of_process(const Driver& driver, const SystemSearch& search,
                       const VariableLookup& variable);

Facts gather_facts(const DoctorOptions& options, const ProbeOptions& probe_options);

}  // namespace cuprobe
