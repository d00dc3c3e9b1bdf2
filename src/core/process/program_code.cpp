// Reads the loaded modules quickly enough for a header line: only their CUDA sections, and of
// NVIDIA's libraries only a sample.
#include "core/process/program_code.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/read.hpp"
#include "core/binary/summary.hpp"
#include "core/binary/window.hpp"
#include "core/compat/selection.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/process.hpp"
#include "core/process/inspect.hpp"

namespace cuprobe {
namespace {

/// A library of this size or less is searched for containers outside the CUDA sections too.
constexpr std::uint64_t kLargestSearched = 16 * kMiB;
/// A library's main code takes a sixteenth of its file, or more.
constexpr std::uint64_t kLeastShareOfMainCode = 16;

/// What the headers of a module say of its device code.
struct Outline {
  std::optional<Range> fatbins;  ///< The section that nvcc's containers are in.
  bool links_cuda = false;
};

bool is_driver_or_runtime(const std::string& name) {
  const NvidiaLibrary* library = find_nvidia_library(name);
  return library != nullptr && library->use <= LibraryUse::runtime;
}

std::optional<Outline> outline_of_dll(Source& file) {
  if (!is_pe(file.read_some({0, 4 * kKiB}))) return std::nullopt;
  Outline outline;
  const Coff coff = read_coff(file);
  for (const char* name : {"__nv_rel", ".nv_fatb"}) {
    const auto* section = find_first(coff.sections, [&](const auto& s) { return s.name == name; });
    if (section != nullptr) outline.fatbins = section->bytes;
  }
  outline.links_cuda = any(read_imported_dlls(file, coff),
                           [](const ImportedDll& dll) { return is_driver_or_runtime(dll.name); });
  return outline;
}

/// Empty where the file has no section headers.
std::optional<Outline> outline_of(Source& file) {
  if (kIsWindows) return outline_of_dll(file);
  if (!is_elf64(file.read_some({0, kEiNident}))) return std::nullopt;
  Elf elf = read_elf(file);
  if (elf.header.e_shoff == 0) return std::nullopt;
  read_sections(file, elf);
  Outline outline;
  for (const char* name : {"__nv_relfatbin", ".nv_fatbin"}) {
    if (const auto* section = elf.find_section(name)) outline.fatbins = range_of(*section);
  }
  outline.links_cuda = any(DynamicSection(file, elf).strings_of({kDtNeeded}), is_driver_or_runtime);
  return outline;
}

/// Reads one container, if it holds code in a cubin that fits the GPU.
std::optional<Binary> read_if_built_for(Source& file, Range container, Capability gpu) {
  const auto fits = [&](const Target& target) {
    return target.kind == ImageKind::cubin && fit(target, gpu) == Fit::yes;
  };
  if (!any(listed_targets(file, container), fits)) return std::nullopt;
  Binary sample = read_binary(*file.slice(container), {});
  if (!has_device_code(sample)) return std::nullopt;
  return sample;
}

std::optional<Binary> sample_in_section(Source& file, Range section, Capability gpu) {
  constexpr std::uint64_t kAlignment = 8;
  for (std::uint64_t offset = section.offset; section.holds(offset);) {
    const std::optional<Range> container = container_at(file, offset);
    if (!container) break;
    if (auto sample = read_if_built_for(file, *container, gpu)) return sample;
    offset += (container->size + kAlignment - 1) / kAlignment * kAlignment;
  }
  return std::nullopt;
}

/// cuFFT keeps its code as plain data: 23,000 containers, in one run of a few megabytes for each
/// architecture. Looking at evenly spaced places meets every run.
std::optional<Binary> sample_in_data(Source& file, Capability gpu) {
  constexpr std::uint64_t kPlaces = 256;
  constexpr std::uint64_t kBytesAtEach = 32 * kKiB;
  for (std::uint64_t place = 0; place < kPlaces; ++place) {
    const std::uint64_t start = file.size() / kPlaces * place;
    const auto marker = Window(file, start + kBytesAtEach).find(kContainerMarker, start);
    const std::optional<Range> container = marker ? container_at(file, *marker) : std::nullopt;
    if (!container) continue;
    if (auto sample = read_if_built_for(file, *container, gpu)) return sample;
  }
  return std::nullopt;
}

std::optional<Binary> read_own_library(const Module& module) {
  const std::unique_ptr<Source> file = open_module_file(0, module);
  const std::optional<Outline> outline = file ? outline_of(*file) : std::nullopt;
  if (!outline) return read_module(0, module, {});
  const bool is_small = file->size() <= kLargestSearched;
  // Without the sections, a library can only hand its containers to the driver itself.
  if (!outline->fatbins && !(outline->links_cuda && is_small)) return std::nullopt;
  ReadContext context;
  context.cuda_sections_only = !is_small;
  return read_module(0, module, context);
}

/// NVIDIA builds a library for a GPU or does not, so one container that runs natively settles it.
std::optional<Binary> read_nvidia_library(const Module& module, LibraryUse use,
                                          const Platform& platform) {
  const std::unique_ptr<Source> file = open_module_file(0, module);
  if (const std::optional<Outline> outline = file ? outline_of(*file) : std::nullopt) {
    if (!outline->fatbins) return std::nullopt;
    std::optional<Binary> sample = sample_in_section(*file, *outline->fatbins, platform.gpu);
    // Beside a section that holds the main code, data says nothing: cuSPARSE of CUDA 13 keeps a few
    // cubins for the V100 there, and has dropped that GPU.
    const bool is_mostly_data = outline->fatbins->size < file->size() / kLeastShareOfMainCode;
    if (!sample && use == LibraryUse::essential && is_mostly_data) {
      sample = sample_in_data(*file, platform.gpu);
    }
    if (sample && runs_natively(*sample, platform)) {
      sample->path = module.path;
      return sample;
    }
  }
  if (use != LibraryUse::essential) return std::nullopt;
  // The library may be what makes the program fail, so it is worth reading whole.
  return read_module(0, module, {});
}

}  // namespace

ProgramCode read_program_code(const std::optional<Platform>& platform) {
  ProgramCode program;
  const auto modules = guarded("", [] { return loaded_modules(0); });
  if (!modules) {
    program.errors.push_back(modules.error());
    return program;
  }
  const std::uint64_t in_executable = executable_address();
  for (const Module& module : *modules) {
    const bool is_executable = module.holds(in_executable);
    if (is_executable) program.executable = module.path;
    const NvidiaLibrary* library = is_executable ? nullptr : find_nvidia_library(module.path);
    const bool is_own = library == nullptr;
    const bool has_kernels = !is_own && library->use >= LibraryUse::essential;
    const bool is_data = kIsLinux && !any(module.mappings, std::mem_fn(&Mapping::executable));
    if (is_data || !(is_own || (has_kernels && platform))) continue;

    auto code = guarded(module.path, [&] {
      if (is_executable) return read_module(0, module, {});
      return is_own ? read_own_library(module)
                    : read_nvidia_library(module, library->use, *platform);
    });
    if (!code) {
      program.errors.push_back(code.error());
    } else if (std::optional<Binary>& binary = *code; binary && has_device_code(*binary)) {
      (is_own ? program.own : program.nvidia_libraries).push_back(std::move(*binary));
    }
  }
  return program;
}

}  // namespace cuprobe
