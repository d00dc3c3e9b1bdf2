// From the verdicts on a package's files to that on the package, for one GPU.
#pragma once

#include <vector>

#include <cuprobe/package.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/compat/remedy.hpp"
#include "tool/rules/file_verdict.hpp"

namespace cuprobe {

/// Why a package is `unknown` although each of its files has a verdict.
enum class PackageDoubt {
  none,
  nothing_loads,          ///< All of its code is data, and none of that is for this GPU.
  may_need_no_kernels,    ///< Its few kernels fail, but most of its work calls CUDA without any.
  may_call_older_module,  ///< The GPU is newer than a module that may be taken to serve it.
};

struct PackageEnding {
  PackageOutcome outcome;  ///< Without its reason, its fix and its driver.
  Remedy remedy{};
  PackageDoubt doubt = PackageDoubt::none;
};

/// What a package's files show beside their device code.
struct OtherFiles {
  bool link_cuda = false;            ///< One that has no device code does.
  bool link_kernel_library = false;  ///< Such as cuBLAS, so the package is there to compute.
  bool hold_a_compiler = false;
  bool were_written_over = false;  ///< Some with device code are now another package's.
};

PackageEnding judge_package(const std::vector<JudgedPart>& parts, Capability gpu,
                            const Policy& policy, OtherFiles other_files);

}  // namespace cuprobe
