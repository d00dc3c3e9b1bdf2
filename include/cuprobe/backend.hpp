#pragma once

#include <optional>
#include <string>

#include <cuprobe/probe.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// Whether to use a CUDA plug-in on this machine.
struct BackendChoice {
  bool usable = false;
  bool needs_jit = false;        ///< Usable, but its first use will be slow.
  std::optional<Device> device;  ///< Where usable: native before JIT, then the most powerful.
  std::string message;           ///< A sentence fit for a dialog.
};

/// Reads the plug-in without loading it, and probes in isolation, so asking is safe on any machine.
CUPROBE_API BackendChoice choose_backend(const std::string& plugin_path,
                                         const ProbeOptions& options = {},
                                         const Policy& policy = {});

}  // namespace cuprobe
