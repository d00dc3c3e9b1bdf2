// Judges one file on one GPU, and says what that means for its package.
#pragma once

#include <cstdint>
#include <optional>

#include <cuprobe/check.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/compat/remedy.hpp"
#include "core/compat/selection.hpp"
#include "tool/rules/parts.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// What a file's units mean for its package.
struct PartState {
  Verdict needed = Verdict::unknown;  ///< How the code ends that the file is of no use without.
  Cause cause = Cause::unreadable;    ///< Why.
  std::optional<Cause> refusal;       ///< Why the driver refuses code that was meant for this GPU.
  bool is_unreadable = false;
  std::uint64_t jit_ptx_bytes = 0;  ///< Without the code that is for other GPUs.
  Remedy remedy;
  Remedy refusal_remedy;
  Remedy jit_remedy;
};

/// One file on one column.
struct JudgedPart {
  const PackagePart* part;
  std::size_t file;
  FileOutcome outcome;  ///< By itself.
  PartState state;
};

/// A file that belongs to no package is a PackagePart of the default kind.
JudgedPart judge_file(const PackagePart& part, std::size_t column_index,
                      const Situation& situation);

/// Whether `a` is the better end: `native`, then `jit`, `unknown` and `fails`.
bool is_better(Verdict a, Verdict b);

/// Whether the code fits the GPU, and only a driver that is too old stands in its way.
inline bool is_mended_by_newer_driver(Cause cause) {
  return lies_with_driver(cause) && cause != Cause::jit_disabled && cause != Cause::gpu_dropped;
}

}  // namespace cuprobe
