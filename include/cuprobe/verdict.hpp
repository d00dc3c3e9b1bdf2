/// Whether a file's device code runs on a GPU, and why.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// What happens to a file's units (its containers with code) on one GPU and driver.
enum class Verdict {
  native,          ///< Every unit has a cubin that loads.
  jit,             ///< Every unit loads, at least one through PTX JIT.
  partial,         ///< Some units load and some do not.
  fails,           ///< No unit loads.
  no_device_code,  ///< There is no unit.
  unknown,         ///< The bytes or the rules do not settle it.
};

/// The enumerator's name, as in JSON.
CUPROBE_API const char* to_string(Verdict verdict);

/// The driver's JIT variables. Each field names the variable that is in force.
struct JitSettings {
  std::optional<std::string> forced_by;    ///< Cubins are ignored.
  std::optional<std::string> disabled_by;  ///< PTX is refused.
};

/// Where code is to run.
struct Platform {
  Capability gpu;
  std::optional<CudaVersion> driver;  ///< Empty assumes one that is new enough.
  bool observed = false;              ///< This driver was seen to run this GPU.
  std::optional<ModuleLoading> module_loading;
  JitSettings jit;
};

/// A probed device, with this process's JIT variables. Empty where its capability is not known.
CUPROBE_API std::optional<Platform> platform_of(const Device& device, const Driver& driver = {});

/// What counts as passing.
struct Policy {
  bool require_native = false;    ///< Reject JIT in the general code.
  bool require_complete = false;  ///< Reject every `partial`.
  bool allow_partial = false;     ///< The code chooses among its own kernels, as cuBLAS does.
};

/// How many units end each way.
struct UnitCounts {
  std::size_t native = 0;
  std::size_t jit = 0;
  std::size_t fails = 0;
  std::size_t unknown = 0;
};

/// A target to build for, in each build system's spelling.
struct BuildFlags {
  std::string nvcc;                    ///< "-gencode arch=compute_90,code=sm_90".
  std::string cmake;                   ///< For `CMAKE_CUDA_ARCHITECTURES`: "90-real".
  std::string torch;                   ///< For `TORCH_CUDA_ARCH_LIST`: "9.0".
  std::optional<CudaVersion> toolkit;  ///< The oldest that builds it.
};

/// The smallest change that mends a failure or avoids a JIT.
struct Fix {
  std::string text;               ///< In words.
  std::optional<BuildFlags> add;  ///< Where one more target is the fix.
};

/// A verdict with its grounds.
struct Assessment {
  Verdict verdict = Verdict::unknown;
  /// The same for the code that is not specialised for other GPUs. Never `partial`.
  Verdict general = Verdict::unknown;
  bool passed = false;     ///< Under the Policy.
  bool undecided = false;  ///< It did not pass only because something is unknown.
  std::string reason;      ///< One line, safe to print.
  UnitCounts units;
  std::vector<Target> selected;              ///< The targets that load.
  std::vector<std::string> missing_kernels;  ///< The first few that will not load, demangled.
  std::optional<int> cuda_error;             ///< What using a failing unit gives, such as 209.
  /// The oldest driver that does as well as any newer one. Empty where nothing loads on any, or
  /// where it is newer than our tables.
  std::optional<CudaVersion> oldest_driver;
  std::optional<Fix> fix;
};

/// Says whether code runs, and why. A pure function: it needs no GPU and reads nothing.
CUPROBE_API Assessment assess(const Binary& binary, const Platform& platform,
                              const Policy& policy = {});

/// How much attention an Assessment deserves, least first.
enum class Concern {
  no_device_code,
  native,
  specialised,  ///< A `partial` that passes natively: what does not load is for other GPUs.
  jit,          ///< It passes, and pays for a JIT.
  undecided,
  rejected,
};

/// The enumerator's name.
CUPROBE_API const char* to_string(Concern concern);

/// Whether it has device code, and all that is meant for this GPU runs natively there. Units that
/// are specialised for other GPUs do not count, so a `partial` verdict may do.
CUPROBE_API bool runs_natively(const Binary& binary, const Platform& platform);

/// "verdict: reason".
CUPROBE_API std::ostream& operator<<(std::ostream& out, const Assessment& assessment);

}  // namespace cuprobe
