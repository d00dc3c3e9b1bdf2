#include "compat/fit.hpp"

#include "arch/tables.hpp"

namespace cuprobe {
namespace {

bool is_tegra(Capability capability) {
  const ArchitectureRow* row = find_architecture(capability);
  return row != nullptr && row->tegra;
}

}  // namespace

bool is_thor(Capability capability) {
  return capability == Capability{10, 1} || capability == Capability{11, 0};
}

Fit fit(const Target& target, Capability gpu) {
  const Capability built = target.capability;
  if (built == gpu) return Fit::yes;
  const bool portable = target.kind != ImageKind::cubin && target.suffix == Suffix::none;
  if (portable && built < gpu) return Fit::yes;
  if (is_thor(built) && is_thor(gpu)) return Fit::maybe;
  if (built.major != gpu.major || built > gpu || target.suffix >= Suffix::architecture) {
    return Fit::no;
  }
  if (!is_tegra(built) && !is_tegra(gpu)) return Fit::yes;
  return target.suffix == Suffix::family ? Fit::no : Fit::maybe;
}

}  // namespace cuprobe
