// Which image of a container the driver picks, and what comes of it.
#pragma once

#include <optional>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// `native`, `jit`, `fails` or `unknown`.
Verdict outcome_of(Cause cause);
/// The error that a program sees, where that is known.
std::optional<int> cuda_error_of(Cause cause);
/// Whether the code fits the GPU, and the driver or its settings stand in the way.
bool lies_with_driver(Cause cause);
/// Whether the code loads at all, natively or through a JIT.
bool loads(Cause cause);
bool wants_newer_driver(Cause cause);

/// Whether one target can run on one GPU. docs/how-it-decides/files.md gives the rules and their
/// sources.
enum class Fit { no, maybe, yes };

/// LTO IR fits as PTX does. That says what a linker can make of it, not what the driver loads.
Fit fit(const Target& target, Capability gpu);

/// Thor is 10.1 before CUDA 13 and 11.0 from then on.
bool is_thor(Capability capability);

// The driver's choice within one container.

/// Stands for a driver that is newer than our tables.
constexpr CudaVersion kUnlistedDriver{999, 0};

struct Choice {
  Cause cause = Cause::no_image;
  const Image* image = nullptr;  ///< The one that decides, if one does.
  CudaVersion needs{};           ///< The oldest driver that takes `image`.
};

Choice choose(const Container& container, const Platform& platform);

/// The cubin that would be chosen if this driver were sure to read `--concat`; else null.
const Image* hidden_by_concat(const Container& container, const Platform& platform);

/// A driver up to this one was seen to pass over concatenated cubins and Tile IR.
constexpr CudaVersion kLastCudaWithoutNewKinds{13, 0};

enum class Sees { all, all_but_concat };

/// The image of one kind that the driver prefers among those that certainly fit, or null.
const Image* best_image(const Container& container, ImageKind kind, Capability gpu,
                        Sees sees = Sees::all);

}  // namespace cuprobe
