// Which units must load for a file to be of use.
#pragma once

#include <vector>

#include "compat/units.hpp"

namespace cuprobe {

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
