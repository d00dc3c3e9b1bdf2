// Finds the programs and runtimes that the preloaded library could not follow.
#include "tool/run/blind_spots.hpp"

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/os/watching.hpp"

namespace cuprobe {
namespace {

/// Tools that Python, Triton, XLA and the driver start in ways that cannot be watched, and that
/// load no device code. ldconfig, for one, is static, and ctypes gives it an environment of its
/// own.
constexpr std::string_view kHarmlessTools[] = {
    "cuobjdump", "fatbinary",       "ld",         "ldconfig", "ldconfig.real", "nvdisasm",
    "nvlink",    "nvidia-modprobe", "nvidia-smi", "objdump",  "ptxas",         "uname"};

constexpr int kFirstWatchableRuntime = 12;

bool is_harmless(const Launch& launch) {
  const std::string_view name = file_name(launch.name);
  // The loader runs a program with our library, or else only verifies or lists it, as for ldd.
  const bool is_loader = launch.keeps_preload && starts_with(name, "ld-linux");
  return is_loader || includes(kHarmlessTools, name);
}

bool is_static(const std::string& program) {
  const auto answer = guarded(program, [&] {
    FileSource file(program);
    const auto is_loader = [](const ElfSegment& segment) { return segment.p_type == kPtInterp; };
    return is_elf64(file.read_some({0, sizeof(ElfHeader)})) &&
           !any(read_elf(file).segments, is_loader);
  });
  return answer && *answer;
}

BlindSpotKind why_silent(const Launch& launch, const std::string& path) {
  if (!launch.keeps_preload) return BlindSpotKind::cleared_environment;
  if (is_static(path)) return BlindSpotKind::static_program;
  return gains_privileges(path) ? BlindSpotKind::privileged_program : BlindSpotKind::not_preloaded;
}

/// A runtime asks for every call that it knows, and cuLibraryLoadData came with CUDA 12. This finds
/// one that is linked statically too.
bool asks_as_old_runtime(const std::set<std::string>& calls) {
  return calls.count("cuGetExportTable") > 0 && calls.count("cuModuleLoadFatBinary") > 0 &&
         calls.count("cuLibraryLoadData") == 0;
}

bool is_named_as_old_runtime(std::string_view path) {
  return stem_of(path) == "libcudart" &&
         cuda_major_of(path).value_or(kFirstWatchableRuntime) < kFirstWatchableRuntime;
}

}  // namespace

std::vector<BlindSpot> blind_spots_of(const Recording& recording) {
  std::set<std::pair<BlindSpotKind, std::string>> found;
  for (const Launch& launch : recording.silent_launches) {
    if (!launch.is_command && is_harmless(launch)) continue;
    const std::string path = path_of(launch);
    found.emplace(why_silent(launch, path), path);
  }
  // Where the driver did not start, no runtime has loaded anything.
  if (recording.init_result.value_or(0) == 0) {
    for (const auto& [file, calls] : recording.requests) {
      if (asks_as_old_runtime(calls)) found.emplace(BlindSpotKind::old_runtime, file);
      // A tracer that comes after us finds its calls in that way, and then we see its loads too.
      if (calls.count("RTLD_NEXT") > 0 && recording.loads.empty()) {
        found.emplace(BlindSpotKind::bypassed, file);
      }
    }
    for (const auto& [id, process] : recording.processes) {
      for (const std::string& file : process.libraries) {
        const bool is_used = !process.starts.empty() && contains(file, "/");
        if (is_used && is_named_as_old_runtime(file)) {
          found.emplace(BlindSpotKind::old_runtime, file);
        }
      }
    }
  }
  for (const std::string& program : recording.bypassing_programs) {
    found.emplace(BlindSpotKind::bypassed, program);
  }
  if (recording.has_unseen_load) found.emplace(BlindSpotKind::bypassed, "");

  std::vector<BlindSpot> spots;
  spots.reserve(found.size());
  for (const auto& [kind, path] : found) {
    spots.push_back({kind, path.empty() ? std::nullopt : std::optional(path), ""});
  }
  return spots;
}

}  // namespace cuprobe
