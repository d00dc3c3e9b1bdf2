// The units of a file: the parts of its device code that load or fail one by one.
#pragma once

#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/compat/selection.hpp"

namespace cuprobe {

/// What loads by itself, or goes through a device link.
struct Unit {
  const Container* container = nullptr;  ///< Null for code that cannot be read.
  Choice choice;
  bool relinked = false;  ///< No linked cubin fits, so the driver links it again at load time.
  const Container* link = nullptr;  ///< The device link whose cubin holds it.
  bool general = false;   ///< Not specialised for other GPUs on purpose. Set by mark_general().
  CudaVersion runtime{};  ///< The CUDA runtime that has to start before it can load.
  int driver_error = 0;   ///< With Cause::refused_by_driver.

  const Container* loaded() const { return link != nullptr ? link : container; }
};

inline Verdict outcome_of(const Unit& unit) { return outcome_of(unit.choice.cause); }

std::vector<Unit> find_units(const Binary& binary, const Platform& platform);

/// The cubin, its own or its link's, that a unit loses because it was built with `--concat`.
const Image* hidden_from(const Unit& unit, const Platform& platform);

/// The oldest driver on which the CUDA runtime that a file needs will start.
CudaVersion runtime_needs(const Binary& binary);

// Which units must load for a file to be of use.

/// Whether it is one of NVIDIA's libraries, which pick their own kernels for the GPU at hand.
bool chooses_for_itself(const Binary& binary);

/// Whether it has only `a` and `f` images, which nobody builds by accident.
bool is_specialised(const Container& container);

/// The major architectures that it was built for, whose number is its width: 7, 8 and 9 for sm_75,
/// sm_80, sm_86 and sm_90.
std::vector<int> majors_of(const Container& container);

/// The targets of its images, sorted.
std::vector<Target> target_set(const Container& container);

/// Which containers can be the usual build, beside the widest.
enum class Widths { widest_only, at_least_half };

/// The containers that got the build's usual targets: the commonest set among the widest. Of 40
/// for sm_70 to sm_90, 2 for sm_70 to sm_90a and 90 for sm_80 alone, that is the 40.
std::vector<const Container*> usual_build(const std::vector<const Container*>& containers,
                                          Widths widths);

/// Sets Unit::general. Code is general unless there is evidence that it was specialised on purpose.
void mark_general(std::vector<Unit>& units, const Binary& binary, const Policy& policy);

}  // namespace cuprobe
