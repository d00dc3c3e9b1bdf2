// Words why a unit, or a whole file, ends as it does.
#include "core/compat/reasons.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/selection.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

std::vector<Target> targets_of(const Container& container, ImageKind kind) {
  std::vector<Target> targets;
  for (const Image& image : container.images) {
    if (image.target.kind == kind) insert_sorted(targets, image.target);
  }
  return targets;
}

std::string reach_of(const Target& target) {
  if (target.suffix >= Suffix::architecture) {
    return cat(target, " runs only on ", target.capability);
  }
  if (target.suffix == Suffix::family) {
    return cat(target, " runs only on the ", target.capability, " family");
  }
  return cat(target, " needs ", target.capability, " or later");
}

constexpr const char* kThorsNumbers = "Thor is sm_101 up to CUDA 12.9, and sm_110 from CUDA 13 on";

std::string why_concat_hides(const Image& cubin, const Platform& platform) {
  const bool was_seen = platform.driver <= kLastCudaWithoutNewKinds;
  return cat("the ", cubin.target, " cubin was built with --concat, which a driver for CUDA ",
             platform.driver.value_or(CudaVersion{}), was_seen ? " cannot read" : " may not read");
}

std::string why_no_cubin(const Container& container, const Platform& platform) {
  const std::vector<Target> cubins = targets_of(container, ImageKind::cubin);
  if (cubins.empty()) return "there is no cubin";
  if (platform.jit.forced_by) return *platform.jit.forced_by + " hides the cubins";
  if (const Image* hidden = hidden_by_concat(container, platform)) {
    return why_concat_hides(*hidden, platform);
  }
  std::string built = cat("built for ", join(cubins), ", not ", sm_name(platform.gpu));
  const auto is_for_thor = [](const Target& target) { return is_thor(target.capability); };
  if (is_thor(platform.gpu) && any(cubins, is_for_thor)) {
    return cat(built, " (", kThorsNumbers, ')');
  }
  // The near miss is what people expect to work.
  const auto* near_miss = find_first(cubins, [&](const Target& target) {
    return target.capability.major == platform.gpu.major && target.capability < platform.gpu;
  });
  if (near_miss != nullptr && near_miss->suffix != Suffix::none) return reach_of(*near_miss);
  return built;
}

std::string why_no_image(const Container& container, const Platform& platform) {
  const std::vector<Target> ptx = targets_of(container, ImageKind::ptx);
  const bool has_lto = !targets_of(container, ImageKind::lto).empty();
  if (has_lto && ptx.empty() && targets_of(container, ImageKind::cubin).empty()) {
    return "it holds only LTO IR, which the driver does not load";
  }
  const bool has_tile = !targets_of(container, ImageKind::tile).empty();
  return cat(
      why_no_cubin(container, platform), ", and ",
      ptx.empty() ? "there is no PTX" : "the PTX does not fit: " + reach_of(ptx[0]),
      has_lto ? "; the driver does not load LTO IR" : "",
      has_tile ? "; its Tile IR needs Ampere or later, and a driver newer than CUDA 13.0" : "");
}

std::string when_code_loads(const Platform& platform) {
  if (!platform.module_loading) return "";
  return platform.module_loading == ModuleLoading::lazy ? " at a kernel's first launch"
                                                        : " when CUDA starts";
}

std::string driver_shortfall(CudaVersion needs, const Platform& platform) {
  return cat(" needs a driver ",
             needs == kUnlistedDriver ? "newer than " + driver_name(newest_known_cuda())
                                      : "for " + driver_name(needs, platform.gpu) + " or later",
             ", and this one is for ", platform.driver.value_or(CudaVersion{}));
}

std::string explain_cause(const Unit& unit, const Binary& binary, const Platform& platform) {
  const Choice& choice = unit.choice;
  const Image image = choice.image != nullptr ? *choice.image : Image();
  const Target& target = image.target;
  const PtxVersion ptx = image.ptx_version.value_or(PtxVersion{});
  const std::string gpu = sm_name(platform.gpu);
  const Image* hidden = hidden_from(unit, platform);
  switch (choice.cause) {
    case Cause::cubin_loads:
      return cat("the ", target, " cubin runs on ", platform.gpu,
                 unit.relinked ? ", after the driver has linked it again" : "");
    case Cause::ptx_loads:
      return cat(why_no_cubin(*unit.container, platform), ", so the driver compiles ", target,
                 when_code_loads(platform));
    case Cause::ptx_loads_if_cubin_does_not:
      return cat("it runs either way: no cubin is promised to fit ", gpu,
                 ", and where none does the driver compiles ", target,
                 is_thor(platform.gpu) ? cat("; ", kThorsNumbers) : "");
    case Cause::no_image:
    case Cause::concat_too_new: return why_no_image(*unit.container, platform);
    case Cause::ptx_for_other_gpu:
      return cat(
          why_no_cubin(*unit.container, platform),
          ", and the driver picks PTX that is listed without its suffix: ", reach_of(target));
    case Cause::empty_image:
      return cat("the driver picks ", target, ", which was compiled to nothing");
    case Cause::jit_disabled:
      return cat("it needs a JIT of ", target, ", which ", *platform.jit.disabled_by, " forbids");
    case Cause::ptx_too_new:
      return cat(hidden != nullptr ? why_concat_hides(*hidden, platform) : "no cubin is used",
                 ", and ", target, " is PTX ", ptx, ", which",
                 driver_shortfall(first_cuda_for(ptx).value_or(kUnlistedDriver), platform));
    case Cause::zstd_too_new:
      return cat(target, " is compressed with zstd, which",
                 driver_shortfall(kFirstCudaWithZstd, platform));
    case Cause::toolkit_too_new:
      return cat(target, " was built with CUDA ", *image.toolkit_major, ", so it",
                 driver_shortfall(choice.needs, platform));
    case Cause::runtime_too_new:
      return cat("its CUDA ", unit.runtime.major, " runtime",
                 driver_shortfall(unit.runtime, platform));
    case Cause::gpu_too_new:
      return cat("an ", gpu, " GPU", driver_shortfall(earliest_driver_for(platform.gpu), platform),
                 is_thor(platform.gpu) ? cat("; ", kThorsNumbers) : "");
    case Cause::gpu_dropped:
      if (platform.driver) {
        return cat("a CUDA ", *platform.driver, " driver does not see an ", gpu, " GPU");
      }
      return cat("it needs a driver newer than ", driver_name(*last_driver_for(platform.gpu)),
                 ", which is the last for an ", gpu, " GPU");
    case Cause::empty_link:
      return cat("the device link made an empty ", target, " cubin, which the driver prefers");
    case Cause::left_out_of_link:
      return why_no_image(*unit.container, platform) + ", so the device link leaves it out";
    case Cause::no_device_runtime:
      return cat(why_no_cubin(*unit.container, platform),
                 ", and linking it at load time fails: the device runtime has no usable image for ",
                 gpu);
    case Cause::loaded_by_driver: return "the driver loaded it without a JIT";
    case Cause::compiled_by_driver: return "the driver loaded it through a JIT";
    case Cause::refused_by_driver:
      return "the driver refused it with " + explain_status(unit.driver_error);
    case Cause::concat_may_load: return why_concat_hides(image, platform);
    case Cause::tile_may_compile:
      return cat(why_no_cubin(*unit.container, platform), ", and whether the driver compiles its ",
                 target, " Tile IR for ", gpu, " is not known");
    case Cause::cubin_may_fit:
      if (is_thor(target.capability) && is_thor(platform.gpu)) {
        return cat(kThorsNumbers, ", and NVIDIA does not say whether ", target, " runs on it as ",
                   gpu);
      }
      return cat("NVIDIA does not say whether ", target, " runs on ", platform.gpu,
                 ": Tegra and desktop code are not promised to be interchangeable");
    case Cause::family_on_old_driver:
      return cat("NVIDIA does not say whether ", target, " loads on a driver before ",
                 driver_name(kFirstCudaWithFamilies));
    case Cause::ptx_past_tables:
      return cat(target, " is PTX ", ptx, ", and both it and the driver are newer than our tables");
    case Cause::unknown_kind:
      return cat("nothing that we can read loads, but it has an entry of kind ", target.kind);
    case Cause::not_linked_yet: return "it holds LTO IR, which has not been linked yet";
    case Cause::unclear_link: return "nothing shows whether the device link that loads holds it";
    case Cause::unreadable: return binary.unknown.value_or("");
  }
  return "";
}

/// "3 of 9 source files were built for other GPUs, and this driver refuses 1 more".
std::string what_is_missing(const std::vector<Unit>& units) {
  std::size_t for_others = 0;
  std::size_t refused = 0;
  for (const Unit& unit : units) {
    if (outcome_of(unit) == Verdict::fails) {
      ++(lies_with_driver(unit.choice.cause) ? refused : for_others);
    }
  }
  const auto some_of_all = [&](std::size_t count) {
    return cat(count, " of ", units.size(), " source files ", count == 1 ? "is" : "are");
  };
  if (for_others == 0) return some_of_all(refused) + " refused by this driver";
  return cat(some_of_all(for_others), " built for other GPUs",
             refused == 0 ? "" : cat(", and this driver refuses ", refused, " more"));
}

}  // namespace

std::string explain(const Unit& unit, const Binary& binary, const Platform& platform) {
  const bool in_member = unit.container != nullptr && !unit.container->member.empty() &&
                         unit.choice.cause != Cause::cubin_loads;
  const bool says_when = cuda_error_of(unit.choice.cause) && platform.module_loading &&
                         unit.choice.cause != Cause::runtime_too_new &&
                         unit.choice.cause != Cause::gpu_dropped;
  return cat(in_member ? unit.container->member + ": " : "", explain_cause(unit, binary, platform),
             says_when ? "; the error comes" + when_code_loads(platform) : "");
}

std::string explain_no_units(const Binary& binary, const Platform& platform) {
  std::vector<Target> targets;
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      if (container.role == Role::embedded && image.has_code) insert_sorted(targets, image.target);
    }
  }
  if (targets.empty()) return "it holds no device code";
  return cat("it holds only cubins that it keeps as data, for ", join(targets),
             "; none would load on this ", sm_name(platform.gpu),
             " GPU and driver, and nothing shows whether it needs one");
}

std::string platform_notes(const Platform& platform) {
  if (platform.observed || !platform.driver) return "";
  if (find_architecture(platform.gpu) == nullptr) {
    return cat("; ", platform.gpu,
               " is not in our tables, so this assumes that the driver knows it");
  }
  if (const auto last = last_driver_for(platform.gpu); last && platform.driver > last) {
    return cat("; NVIDIA's drivers after ", driver_name(*last), " no longer list this GPU");
  }
  return "";
}

std::string partial_reason(const Assessment& result, const std::vector<Unit>& units,
                           const std::string& cause, const Binary& binary) {
  const std::string kernels = join(result.missing_kernels);
  if (result.general == Verdict::fails) {
    return cat("the kernels of ", result.units.fails, " of ", units.size(),
               " source files will not load: ", cause,
               kernels.empty() ? "" : "; missing: " + kernels);
  }
  std::string general = "runs natively";
  if (result.general == Verdict::jit) general = cat("loads through JIT (", cause, ')');
  if (result.general == Verdict::unknown) general = cat("may not load (", cause, ')');
  const NvidiaLibrary* nvidia_library = kernel_library(binary);
  return cat("its main code ", general, "; ", what_is_missing(units),
             kernels.empty() ? "" : ", such as " + kernels,
             nvidia_library != nullptr
                 ? cat("; by its name it is NVIDIA's ", nvidia_library->product,
                       ", which chooses among its own kernels")
                 : "");
}

std::string jit_cost(std::uint64_t ptx_bytes, const std::optional<std::string>& cache_disabled_by) {
  const std::string size = ptx_bytes > 0 ? cat("up to ", format_bytes(ptx_bytes), " of") : "some";
  if (!cache_disabled_by) return size + " PTX to compile";
  return cat(size, " PTX to compile at every start, since ", *cache_disabled_by,
             " turns the cache off");
}

}  // namespace cuprobe
