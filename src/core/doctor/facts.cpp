// Reads what the doctor's rules need to know of this machine.
#include "core/doctor/facts.hpp"

#include <charconv>
#include <set>

#include <cuprobe/summary.hpp>

#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "core/driver/isolated.hpp"
#include "core/ldso/dependencies.hpp"

namespace cuprobe {
namespace {

using Kind = LibcudaFile::Kind;

std::string file_text(const std::string& path) {
  return std::string(trim(read_text_file(path).value_or("")));
}

/// Reads "0x2330".
std::optional<unsigned> hex_number(std::string_view text) {
  unsigned number = 0;
  if (!consume(text, "0x")) return std::nullopt;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number, 16);
  if (result.ec != std::errc()) return std::nullopt;
  return number;
}

/// The entries of a folder that are called `stem` and a number.
std::vector<std::string> numbered_entries(const std::string& folder, std::string_view stem) {
  std::vector<std::string> paths;
  for (const std::string& name : list_folder(folder)) {
    std::string_view number = name;
    if (consume(number, stem) && parse_number(number)) paths.push_back(cat(folder, '/', name));
  }
  return paths;
}

std::optional<std::vector<PciCard>> pci_cards(const std::string& root) {
  const std::string bus = root + "/sys/bus/pci/devices/";
  if (!real_path(bus)) return std::nullopt;
  std::vector<PciCard> cards;
  for (const std::string& address : list_folder(bus)) {
    // NVIDIA's bridges and audio functions have its vendor number too.
    const std::string kind = file_text(bus + address + "/class");
    if (file_text(bus + address + "/vendor") != "0x10de" ||
        !(kind.empty() || starts_with(kind, "0x03"))) {
      continue;
    }
    PciCard& card =
        cards.emplace_back(PciCard{address, hex_number(file_text(bus + address + "/device")), {}});
    if (const auto driver = link_target(bus + address + "/driver")) {
      card.bound_driver = file_name(*driver);
    }
  }
  return cards;
}

std::optional<std::string> container_sign(const std::string& root) {
  for (const char* marker :
       {"/.dockerenv", "/run/.containerenv", "/.singularity.d", "/var/run/secrets/kubernetes.io"}) {
    if (real_path(root + marker)) return cat(marker, " exists");
  }
  const std::string groups = file_text(root + "/proc/1/cgroup");
  for (const char* name : {"docker", "kubepods", "containerd", "lxc"}) {
    if (contains(groups, name)) return cat("/proc/1/cgroup names ", name);
  }
  return std::nullopt;
}

DockerSupport docker_support(const std::string& root) {
  const auto has_program = [&](const char* name) {
    constexpr const char* kFolders[] = {"/usr/bin/", "/usr/sbin/", "/usr/local/bin/"};
    return any(kFolders,
               [&](const char* folder) { return real_path(cat(root, folder, name)).has_value(); });
  };
  if (!has_program("dockerd")) return DockerSupport::no_docker;
  if (has_program("nvidia-container-runtime-hook") ||
      contains(file_text(root + "/etc/docker/daemon.json"), "nvidia")) {
    return DockerSupport::whole;
  }
  for (const char* folder : {"/etc/cdi", "/var/run/cdi"}) {
    const auto is_nvidias = [](const std::string& name) { return contains(name, "nvidia"); };
    if (any(list_folder(root + folder), is_nvidias)) return DockerSupport::cdi_only;
  }
  return DockerSupport::none;
}

/// Reads below `root`. Other systems show nothing.
GpuSystem read_gpu_system(const std::string& root) {
  GpuSystem system;
  if (!kIsLinux) return system;
  system.pci_cards = pci_cards(root);
  system.module_release = kernel_module_release(root);
  system.module_loaded = system.module_release || real_path(root + "/sys/module/nvidia");
  const std::string banner = file_text(root + "/proc/driver/nvidia/version");
  if (contains(banner, "Kernel Module")) {
    system.module_is_open = contains(banner, "Open Kernel Module");
  }
  system.module_cards = list_folder(root + "/proc/driver/nvidia/gpus").size();
  for (const auto& gpu : numbered_entries(root + "/proc/driver/nvidia/capabilities", "gpu")) {
    ++system.mig.gpus;
    for (const std::string& instance : numbered_entries(gpu + "/mig", "gi")) {
      ++system.mig.gpu_instances;
      system.mig.compute_instances += numbered_entries(instance, "ci").size();
    }
  }
  system.container_sign = container_sign(root);
  system.has_wsl_node = real_path(root + "/dev/dxg").has_value();
  const std::string kernel = file_text(root + "/proc/sys/kernel/osrelease");
  system.wsl = system.has_wsl_node || contains(lower(kernel), "microsoft");
  // WSL 2 calls its kernel "5.15.167.4-microsoft-standard-WSL2".
  system.is_wsl_1 = !system.has_wsl_node && ends_with(kernel, "-Microsoft");
  system.docker = docker_support(root);
  system.jetson = real_path(root + "/etc/nv_tegra_release") || real_path(root + "/dev/nvmap");
  for (const char* node : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    system.control_nodes[node] = read_write_access(root + node);
  }
  for (const std::string& path : numbered_entries(root + "/dev", "nvidia")) {
    system.card_nodes[path.substr(root.size())] = read_write_access(path);
  }
  return system;
}

/// Adds it, unless another path to the same file is there.
void add_copy(LibcudaCopy copy, std::vector<LibcudaCopy>& copies) {
  const auto is_same = [&](const LibcudaCopy& old) {
    return old.file.real_path == copy.file.real_path;
  };
  if (!any(copies, is_same)) copies.push_back(std::move(copy));
}

/// Examines each file once, however many paths lead to it.
std::vector<LibcudaCopy> copies_of(const std::vector<Candidate>& candidates) {
  std::vector<LibcudaCopy> copies;
  for (const Candidate& candidate : candidates) {
    add_copy({examine_libcuda(candidate.path), candidate.via}, copies);
  }
  return copies;
}

LibraryFacts gather_library(const Driver& driver, const SystemSearch& search,
                            const std::string& root) {
  LibraryFacts facts;
  if (!kIsLinux) {
    // Only on Linux can there be several copies, or a PTX compiler that is installed apart.
    if (driver.path) {
      facts.used = LibcudaCopy{examine_libcuda(*driver.path), std::nullopt, "", driver.source};
    }
    facts.has_jit_compiler = true;
    return facts;
  }
  // The loader passes over a library for another processor.
  for (const LibcudaCopy& copy : copies_of(search.candidates("libcuda.so"))) {
    if (!facts.unversioned && copy.file.kind != Kind::other_processor) facts.unversioned = copy;
  }
  facts.others = copies_of(search.candidates(kLibcuda));
  for (const std::string& path : libcuda_in_known_places(root)) {
    add_copy({examine_libcuda(path), std::nullopt}, facts.others);
  }
  if (driver.path) {
    LibcudaCopy used{examine_libcuda(*driver.path), std::nullopt, "", driver.source};
    const auto is_used = [&](const LibcudaCopy& copy) {
      return copy.file.real_path == used.file.real_path;
    };
    if (const LibcudaCopy* listed = find_first(facts.others, is_used)) used.via = listed->via;
    if (driver.state == DriverState::stub) used.file.kind = Kind::stub;
    remove_where(facts.others, is_used);

    const std::string compiler = "libnvidia-ptxjitcompiler.so.1";
    facts.has_jit_compiler = real_path(path_beside(used.file.path, compiler)) ||
                             real_path(path_beside(used.file.real_path, compiler)) ||
                             !search.candidates(compiler).empty();
    facts.used = std::move(used);
  }
  // A driver package installs a 32-bit copy too, which the cache keeps apart.
  remove_where(facts.others, [](const LibcudaCopy& copy) {
    return copy.file.kind == Kind::other_processor && copy.via != Via::library_path;
  });
  return facts;
}

/// The driver creates the folder, so what counts is the nearest part of its path that exists.
bool is_writable_folder(std::string path) {
  while (read_write_access(path) == Access::missing && folder_of(path) != path) {
    path = folder_of(path);
  }
  return read_write_access(path + "/.") == Access::allowed;
}

EnvironmentFacts gather_environment(const Driver& driver, const ProbeOptions& options,
                                    const VariableLookup& variable = environment_variable) {
  EnvironmentFacts facts;
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_CACHE_DISABLE", "CUDA_CACHE_MAXSIZE"}) {
    if (auto value = variable(name)) facts.variables[name] = std::move(*value);
  }
  facts.jit = jit_settings_from(variable);
  facts.cache_disabled_by = jit_cache_disabled_by();
  facts.in_slurm_job = variable("SLURM_JOB_ID").has_value();
  const std::string cache =
      environment_variable("CUDA_CACHE_PATH")
          .value_or(environment_variable("HOME").value_or("") + "/.nv/ComputeCache");
  if (kIsLinux && !is_writable_folder(cache)) facts.unwritable_cache = cache;
  const bool may_be_masked =
      driver.state == DriverState::no_devices || driver.cuda_error == status::INVALID_DEVICE;
  if (may_be_masked && facts.variables.count("CUDA_VISIBLE_DEVICES") != 0) {
    const std::vector<Setting> unset{{"CUDA_VISIBLE_DEVICES", nullptr},
                                     {"CUDA_DEVICE_ORDER", nullptr}};
    facts.unmasked = probe_in_child(unset, options, Contexts::none).machine.devices;
  }
  return facts;
}

}  // namespace

Facts facts_of_process(const Driver& driver, const SystemSearch& search,
                       const VariableLookup& variable) {
  ProbeOptions options;
  options.driver_path = driver.path.value_or("");
  Facts facts;
  facts.machine.driver = driver;
  facts.system = read_gpu_system("");
  facts.library = gather_library(driver, search, "");
  facts.environment = gather_environment(driver, options, variable);
  return facts;
}

Facts gather_facts(const DoctorOptions& options, const ProbeOptions& probe_options) {
  Facts facts;
  IsolatedOptions with_contexts;
  with_contexts.try_contexts = true;
  IsolatedProbe probed = probe_isolated(probe_options, with_contexts);
  facts.machine = std::move(probed.machine);
  facts.contexts = std::move(probed.contexts);
  // After the probe, because cuInit creates the device nodes that it can.
  facts.system = read_gpu_system(options.root);
  const SystemSearch search(options.root);
  facts.library = gather_library(facts.machine.driver, search, options.root);
  facts.environment = gather_environment(facts.machine.driver, probe_options);
  return facts;
}

}  // namespace cuprobe
