#include "core/driver/probe.hpp"

#include <cuprobe/driver_api.hpp>

#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

using A = Attribute;

constexpr std::pair<Attribute, std::string_view> kAttributes[] = {
#define CUPROBE_ATTRIBUTE(id, name) {A::name, #name},
#include "core/nvidia/attributes.inc"
#undef CUPROBE_ATTRIBUTE
};

constexpr Attribute kInLine[] = {A::COMPUTE_CAPABILITY_MAJOR, A::COMPUTE_CAPABILITY_MINOR,
                                 A::MULTIPROCESSOR_COUNT,     A::INTEGRATED,
                                 A::MEMORY_CLOCK_RATE,        A::GLOBAL_MEMORY_BUS_WIDTH};

template <class T>
struct Field {
  std::optional<T> Device::*member;
  Attribute attribute;
};

/// A driver answers 0 for one of these where it does not know.
constexpr Field<int> kMeasures[] = {
    {&Device::sm_count, A::MULTIPROCESSOR_COUNT},
    {&Device::core_clock_khz, A::CLOCK_RATE},
    {&Device::warp_size, A::WARP_SIZE},
    {&Device::registers_per_block, A::MAX_REGISTERS_PER_BLOCK},
    {&Device::max_threads_per_block, A::MAX_THREADS_PER_BLOCK},
    {&Device::max_threads_per_sm, A::MAX_THREADS_PER_MULTIPROCESSOR},
    {&Device::single_to_double_ratio, A::SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
    {&Device::constant_memory_bytes, A::TOTAL_CONSTANT_MEMORY},
    {&Device::shared_memory_per_block_bytes, A::MAX_SHARED_MEMORY_PER_BLOCK},
    {&Device::shared_memory_per_sm_bytes, A::MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
    {&Device::l2_cache_bytes, A::L2_CACHE_SIZE},
    {&Device::memory_clock_khz, A::MEMORY_CLOCK_RATE},
    {&Device::memory_bus_width_bits, A::GLOBAL_MEMORY_BUS_WIDTH},
    {&Device::max_pitch_bytes, A::MAX_PITCH},
    {&Device::texture_alignment_bytes, A::TEXTURE_ALIGNMENT},
    {&Device::max_texture_1d, A::MAXIMUM_TEXTURE1D_WIDTH},
};

constexpr Field<bool> kFlags[] = {
    {&Device::integrated, A::INTEGRATED},
    {&Device::concurrent_kernels, A::CONCURRENT_KERNELS},
    {&Device::kernel_time_limit, A::KERNEL_EXEC_TIMEOUT},
    {&Device::ecc_enabled, A::ECC_ENABLED},
    {&Device::unified_addressing, A::UNIFIED_ADDRESSING},
    {&Device::managed_memory, A::MANAGED_MEMORY},
    {&Device::can_map_host_memory, A::CAN_MAP_HOST_MEMORY},
};

struct Answers {
  std::map<Attribute, int> values;

  std::optional<int> get(Attribute attribute) const {
    const auto found = values.find(attribute);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
  }
  std::optional<int> positive(Attribute attribute) const {
    return get(attribute) > 0 ? get(attribute) : std::nullopt;
  }
  template <class... Axes>
  std::optional<std::array<int, sizeof...(Axes)>> extents(Axes... axes) const {
    if ((!positive(axes) || ...)) return std::nullopt;
    return std::array{*get(axes)...};
  }
};

void fill_fields(const Answers& answers, Device& device) {
  for (const auto& field : kMeasures) device.*field.member = answers.positive(field.attribute);
  for (const auto& field : kFlags) {
    if (const auto value = answers.get(field.attribute)) device.*field.member = *value != 0;
  }
  device.copy_engines = answers.get(A::ASYNC_ENGINE_COUNT);
  device.max_block_size =
      answers.extents(A::MAX_BLOCK_DIM_X, A::MAX_BLOCK_DIM_Y, A::MAX_BLOCK_DIM_Z);
  device.max_grid_size = answers.extents(A::MAX_GRID_DIM_X, A::MAX_GRID_DIM_Y, A::MAX_GRID_DIM_Z);
  device.max_texture_2d = answers.extents(A::MAXIMUM_TEXTURE2D_WIDTH, A::MAXIMUM_TEXTURE2D_HEIGHT);
  device.max_texture_3d = answers.extents(A::MAXIMUM_TEXTURE3D_WIDTH, A::MAXIMUM_TEXTURE3D_HEIGHT,
                                          A::MAXIMUM_TEXTURE3D_DEPTH);
  const auto mode = answers.get(A::COMPUTE_MODE);
  if (mode >= 0 && mode <= static_cast<int>(ComputeMode::exclusive_process)) {
    device.compute_mode = static_cast<ComputeMode>(*mode);
  }
  const auto first = answers.positive(A::COMPUTE_CAPABILITY_MAJOR);
  const auto second = answers.get(A::COMPUTE_CAPABILITY_MINOR);
  if (first && second >= 0) device.compute_capability = Capability{*first, *second};
}

void derive_figures(Device& device) {
  if (const auto* row =
          device.compute_capability ? find_architecture(*device.compute_capability) : nullptr) {
    if (row->name != nullptr) device.architecture = row->name;
    if (row->cores_per_sm != 0) device.cores_per_sm = row->cores_per_sm;
  }
  if (int total = 0; device.cores_per_sm && device.sm_count &&
                     !__builtin_mul_overflow(*device.cores_per_sm, *device.sm_count, &total)) {
    device.total_cores = total;
  }
  if (device.integrated == false && device.memory_clock_khz && device.memory_bus_width_bits) {
    // Two transfers a clock.
    device.peak_bandwidth_gbs =
        2.0 * *device.memory_clock_khz * *device.memory_bus_width_bits / 8e6;
  }
}

std::optional<std::string> read_text(const std::function<int(char*, int, int)>& call, int handle) {
  std::array<char, kTextBytes + 1> text{};
  if (call == nullptr || call(text.data(), kTextBytes, handle) != status::SUCCESS)
    return std::nullopt;
  return text.data();
}

std::optional<std::string> read_uuid(const Api& api, int handle, const std::string& name) {
  const auto ask = [&](const std::function<int(Uuid*, int)>& call) {
    Uuid bytes{};
    const bool answered = call != nullptr && call(&bytes, handle) == status::SUCCESS;
    return answered ? std::optional(bytes) : std::nullopt;
  };
  const auto card = ask(api.card_uuid);
  const auto instance = ask(api.instance_uuid);
  // A slice has a name like "NVIDIA A100-SXM4-40GB MIG 1g.5gb". The card's UUID does not name it.
  const bool is_slice = contains(name, " MIG ") || (card && instance && *card != *instance);
  if (!instance && (is_slice || !card)) return std::nullopt;
  const Uuid& bytes = instance ? *instance : *card;
  std::string text = is_slice ? "MIG" : "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += hex_byte(bytes[i]);
  }
  return text;
}

std::optional<std::vector<int>> read_peers(const Api& api, int handle, int index, int count) {
  std::vector<int> peers;
  for (int other = 0; other < count; ++other) {
    if (other == index) continue;
    int peer = 0;
    int reachable = 0;
    if (api.can_access_peer == nullptr || api.device(&peer, other) != status::SUCCESS ||
        api.can_access_peer(&reachable, handle, peer) != status::SUCCESS) {
      return std::nullopt;
    }
    if (reachable != 0) peers.push_back(other);
  }
  return peers;
}

/// It is an error where the driver has no handle for the device.
Result<Device> read_device(const Api& api, int index, int count, Detail detail) {
  int handle = 0;
  if (const int code = api.device(&handle, index); code != status::SUCCESS) {
    return Error{ErrorCode::unavailable, "",
                 cat("cuDeviceGet gave ", status_name(code), " for device ", index)};
  }
  Device device;
  device.index = index;
  device.name = read_text(api.name, handle).value_or("");
  device.uuid = read_uuid(api, handle, device.name);
  device.pci_bus_id = read_text(api.pci_bus_id, handle);
  if (detail == Detail::all) device.peers = read_peers(api, handle, index, count);
  if (std::size_t bytes = 0; api.total_memory(&bytes, handle) == status::SUCCESS && bytes > 0) {
    device.total_memory_bytes = bytes;
  }
  Answers answers;
  for (const auto& [attribute, name] : kAttributes) {
    if (detail == Detail::line && !includes(kInLine, attribute)) continue;
    int value = 0;
    if (const int code = api.attribute(&value, static_cast<int>(attribute), handle); code != 0) {
      log::debug("device ", index, ": attribute ", name, " gave ", status_name(code));
      continue;
    }
    answers.values[attribute] = value;
    device.attributes.emplace(lower(name), value);
  }
  fill_fields(answers, device);
  derive_figures(device);
  return device;
}

// How the driver reads its JIT variables, as measured on release 580.

bool is_exactly_one(std::string_view value) { return value == "1"; }

bool is_one_to_atoi(std::string_view value) {
  value = trim(value);
  consume(value, "+");
  return consume_number(value) == 1;
}

/// Of two names for one switch, the first that is set decides, whatever its value.
std::optional<std::string> in_force(const VariableLookup& variable,
                                    std::initializer_list<const char*> names,
                                    bool (*is_on)(std::string_view)) {
  for (const char* name : names) {
    if (const auto value = variable(name)) {
      return is_on(*value) ? std::optional<std::string>(name) : std::nullopt;
    }
  }
  return std::nullopt;
}

Libcuda start(const ProbeOptions& options) {
  Libcuda libcuda = load_libcuda(options.driver_path);
  initialise(libcuda);
  return libcuda;
}

Result<Device> only_device(Machine machine) {
  if (machine.devices.empty()) return Error{ErrorCode::unavailable, "", machine.driver.reason};
  return std::move(machine.devices[0]);
}

/// The index of the calling thread's device. A handle need not equal its index.
int current_index(Libcuda& libcuda) {
  const Api& api = libcuda.api;
  if (!libcuda.ready() || api.context_device == nullptr) return 0;
  int current = 0;
  const int code = api.context_device(&current);
  if (code == status::INVALID_CONTEXT || code == status::CONTEXT_IS_DESTROYED) return 0;
  for (int index = 0; code == status::SUCCESS && index < libcuda.device_count; ++index) {
    if (int handle = 0; api.device(&handle, index) == status::SUCCESS && handle == current) {
      return index;
    }
  }
  libcuda.give_up("cuCtxGetDevice", code != status::SUCCESS ? code : status::INVALID_DEVICE);
  return 0;
}

Machine read_range(const Libcuda& libcuda, int first, int end, Detail detail = Detail::all) {
  Machine machine{libcuda.driver, {}};
  if (!libcuda.ready()) return machine;
  for (int index = first; index < end; ++index) {
    if (auto device = read_device(libcuda.api, index, libcuda.device_count, detail)) {
      device->driver_version = libcuda.driver.version;
      machine.devices.push_back(std::move(*device));
    } else {  // One card that has fallen off the bus must not hide the others.
      log::warning(device.error().cause);
      machine.driver.reason = device.error().cause;
    }
  }
  if (machine.devices.empty()) machine.driver.state = DriverState::init_failed;
  return machine;
}

}  // namespace

ContextTrial enter_context(const Api& api, int index) {
  ContextTrial trial;
  trial.index = index;
  if (!api.retain_context || !api.set_context) {
    trial.reason = "libcuda lacks the calls that create a context";
    return trial;
  }
  int handle = 0;
  void* context = nullptr;
  int code = api.device(&handle, index);
  if (code == status::SUCCESS) code = api.retain_context(&context, handle);
  if (code == status::SUCCESS) code = api.set_context(context);
  trial.created = code == status::SUCCESS;
  if (code != status::SUCCESS) {
    trial.cuda_error = code;
    trial.reason = "creating a context gave " + explain_status(code);
  }
  return trial;
}

ContextTrial try_context(const Api& api, int index) {
  ContextTrial trial = enter_context(api, index);
  if (trial.created != true) return trial;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (!api.memory_info) {
    trial.reason = "libcuda lacks the call that gives free memory";
  } else if (const int code = api.memory_info(&free_bytes, &total_bytes); code != status::SUCCESS) {
    trial.cuda_error = code;
    trial.reason = "cuMemGetInfo gave " + explain_status(code);
  } else {
    trial.free_memory_bytes = free_bytes;
  }
  if (int handle = 0; api.release_context && api.device(&handle, index) == status::SUCCESS) {
    api.release_context(handle);
  }
  return trial;
}

JitSettings jit_settings_from(const VariableLookup& variable) {
  return {in_force(variable, {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"}, is_one_to_atoi),
          in_force(variable, {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}, is_exactly_one)};
}

std::optional<std::string> jit_cache_disabled_by() {
  constexpr std::pair<const char*, int> kSwitches[] = {{"CUDA_CACHE_DISABLE", 1},
                                                       {"CUDA_CACHE_MAXSIZE", 0}};
  for (const auto& [name, off] : kSwitches) {
    if (parse_number(environment_variable(name).value_or("")) == off) return name;
  }
  return std::nullopt;
}

JitSettings jit_settings_from_environment() { return jit_settings_from(environment_variable); }

std::optional<Platform> platform_of(const Device& device, const Driver& driver) {
  if (!device.compute_capability) return std::nullopt;
  return Platform{*device.compute_capability,
                  driver.version ? driver.version : device.driver_version, true,
                  driver.module_loading, jit_settings_from_environment()};
}

void initialise(Libcuda& libcuda) {
  if (!libcuda.ready()) return;
  const Api& api = libcuda.api;
  int count = 0;
  if (const int code = api.init(0); code != status::SUCCESS) {
    libcuda.give_up("cuInit", code);
  } else if (const int counted = api.device_count(&count); counted != status::SUCCESS) {
    libcuda.give_up("cuDeviceGetCount", counted);
  } else if (count <= 0) {
    libcuda.driver.state = DriverState::no_devices;
    libcuda.driver.reason = "the driver reports no GPU";
    log::info(libcuda.driver.reason);
  }
  if (!libcuda.ready()) return;
  if (int mode = 0; api.loading_mode != nullptr && api.loading_mode(&mode) == status::SUCCESS) {
    if (mode == kEagerLoading) libcuda.driver.module_loading = ModuleLoading::eager;
    if (mode == kLazyLoading) libcuda.driver.module_loading = ModuleLoading::lazy;
  }
  log::info("the driver is ready, with ", count_of(count, "device"));
  libcuda.device_count = count;
}

Machine read_machine(const Libcuda& libcuda) {
  return read_range(libcuda, 0, libcuda.device_count);
}

void add_runtime_version(Machine& machine, cuprobe_runtime_query runtime, CuInit in_this_process) {
  if (runtime == nullptr || machine.devices.empty()) return;
  if constexpr (kIsLinux) {
    // The linker binds by name, and a host that loads the runtime itself may so name a variable.
    if (!is_code(reinterpret_cast<const void*>(runtime))) return;
  }
  int version = in_this_process == CuInit::allowed ? 0 : CUPROBE_RUNTIME_WITHOUT_CUINIT;
  if (runtime(&version) != 0 || version <= 0) return;
  for (Device& device : machine.devices) device.runtime_version = cuda_version_from_number(version);
}

Machine probe_current(const ProbeOptions& options, Detail detail) {
  Libcuda libcuda = start(options);
  const int index = current_index(libcuda);
  Machine machine = read_range(libcuda, index, index + 1, detail);
  add_runtime_version(machine, options.runtime, CuInit::allowed);
  return machine;
}

Machine probe(const ProbeOptions& options) {
  Machine machine = read_machine(start(options));
  add_runtime_version(machine, options.runtime, CuInit::allowed);
  return machine;
}

Result<Device> query_device(int index, const ProbeOptions& options) {
  const Libcuda libcuda = start(options);
  const int count = libcuda.device_count;
  if (libcuda.ready() && (index < 0 || index >= count)) {
    return Error{ErrorCode::invalid_argument, "",
                 cat("there is no device ", index, ": the driver has ", count_of(count, "device"))};
  }
  if (!libcuda.ready()) return only_device({libcuda.driver, {}});
  Machine machine = read_range(libcuda, index, index + 1);
  add_runtime_version(machine, options.runtime, CuInit::allowed);
  return only_device(std::move(machine));
}

Result<Device> current_device(const ProbeOptions& options) {
  return only_device(probe_current(options, Detail::all));
}

Result<DriverApi> open_driver(const ProbeOptions& options) {
  const Libcuda libcuda = start(options);
  if (!libcuda.ready()) return Error{ErrorCode::unavailable, "", libcuda.driver.reason};
  return DriverApi{libcuda.driver, libcuda.handle};
}

void* DriverApi::symbol(const char* name) const {
  return library != nullptr && name != nullptr ? SharedLibrary{library, ""}.symbol(name) : nullptr;
}

Result<CudaVersion> driver_version(const ProbeOptions& options) {
  const Libcuda libcuda = load_libcuda(options.driver_path);
  if (libcuda.driver.version) return *libcuda.driver.version;
  return Error{ErrorCode::unavailable, "",
               libcuda.ready() ? "the driver does not give its version" : libcuda.driver.reason};
}

}  // namespace cuprobe
