/// A verdict on each module that a process has loaded.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/export.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// One loaded module on one platform.
struct ModuleAssessment {
  std::string path;
  Assessment assessment;
};

/// Everything that a process has loaded.
struct ProcessAssessment {
  std::vector<ModuleAssessment> modules;  ///< Worst first.
  std::vector<Error> errors;              ///< The modules that could not be read.
  /// "NVRTC" and "nvJitLink", where one is loaded. No module shows what they compile.
  std::vector<std::string> runtime_compilers;
};

/// assess() for each module of inspect_process(). Pid 0 is this process.
CUPROBE_API Result<ProcessAssessment> assess_process(const Platform& platform, int pid = 0,
                                                     const Policy& policy = {});

}  // namespace cuprobe
