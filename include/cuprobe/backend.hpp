/// Whether a CUDA plug-in would load and run here, told without loading it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/device.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// Whether to use a CUDA plug-in on this machine.
struct BackendChoice {
  bool usable = false;
  bool needs_jit = false;        ///< Usable, but its first use will be slow.
  std::optional<Device> device;  ///< Where usable: native before JIT, then the most powerful.
  std::string message;           ///< A sentence fit for a dialog.
};

/// Judges a CUDA plug-in and the libraries that it needs. It loads none of them, and probes in
/// isolation, so asking is safe on any machine. A library with no tie to CUDA is not usable.
CUPROBE_API BackendChoice choose_backend(const std::string& plugin_path,
                                         const ProbeOptions& options = {},
                                         const Policy& policy = {});

/// Why a plug-in is not usable.
enum class Refusal {
  unreadable,         ///< It, or a library that it needs, is absent or damaged.
  not_a_library,      ///< A program, a library for another processor, or some other file.
  library_missing,    ///< The loader would not find a library that it needs.
  driver_not_found,   ///< The machine has a driver, but the plug-in would not get that libcuda.
  no_gpu,             ///< See the machine's Driver.
  gpu_unusable,       ///< It refuses compute work, is busy, or does not say what it is.
  code_does_not_run,  ///< Or not as the Policy demands. See CandidateVerdict::cause.
  code_may_not_run,   ///< The rules do not settle it.
};

/// The enumerator's name, as in JSON.
CUPROBE_API const char* to_string(Refusal refusal);

/// One of several plug-ins.
struct CandidateVerdict {
  std::string path;
  BackendChoice choice;            ///< It has no device where the plug-in does not use CUDA.
  std::optional<Refusal> refusal;  ///< Empty where it is usable.
  std::string culprit;         ///< The file at fault, or a missing library's name. May be empty.
  std::optional<Cause> cause;  ///< Why the culprit's code does not run natively.
};

/// The best of several plug-ins.
struct BackendSelection {
  std::optional<std::size_t> chosen;         ///< Empty where none is usable.
  std::vector<CandidateVerdict> candidates;  ///< In the order given.
  Machine machine;
};

/// Probes once, and chooses the first usable plug-in. One that needs a JIT gives way to a later one
/// that runs natively on a GPU. One that does not use CUDA, such as a CPU back end, needs no GPU.
CUPROBE_API BackendSelection choose_backend_among(const std::vector<std::string>& plugin_paths,
                                                  const ProbeOptions& options = {},
                                                  const Policy& policy = {});

}  // namespace cuprobe
