#include "compat/general.hpp"

#include <map>
#include <set>

#include "compat/nvidia_libraries.hpp"
#include "support/lists.hpp"

namespace cuprobe {
namespace {

bool is_loose(const Unit& unit) {
  return unit.container != nullptr && unit.container->role == Role::loose;
}

bool is_for_other_gpus(const Unit* unit) {
  // An image that `#if __CUDA_ARCH__` left empty shows that the author ruled this GPU out.
  return unit->choice.cause == Cause::empty_image || is_specialised(*unit->container);
}

std::size_t distinct_capabilities(const Unit& unit) {
  std::vector<Capability> capabilities;
  for (const Image& image : unit.container->images) {
    insert_sorted(capabilities, image.target.capability);
  }
  return capabilities.size();
}

void keep_most_capabilities(std::vector<Unit*>& units) {
  std::size_t most = 0;
  for (const Unit* unit : units) most = std::max(most, distinct_capabilities(*unit));
  remove_where(units, [&](const Unit* unit) { return distinct_capabilities(*unit) < most; });
}

void keep_usual_build(std::vector<Unit*>& units) {
  std::vector<const Container*> containers;
  containers.reserve(units.size());
  for (const Unit* unit : units) containers.push_back(unit->container);
  const std::vector<const Container*> usual = usual_build(containers, Widths::widest_only);
  const std::set<const Container*> kept(usual.begin(), usual.end());
  remove_where(units, [&](const Unit* unit) { return kept.count(unit->container) == 0; });
}

/// The program loads loose containers by its own choice, so the one that does best speaks for all.
void mark_best_loose(std::vector<Unit>& units) {
  for (const Verdict outcome : {Verdict::native, Verdict::jit, Verdict::unknown, Verdict::fails}) {
    bool found = false;
    for (Unit& unit : units) {
      if (is_loose(unit) && outcome_of(unit.choice.cause) == outcome) found = unit.general = true;
    }
    if (found) return;
  }
}

}  // namespace

bool chooses_for_itself(const Binary& binary) { return nvidia_library(binary).has_value(); }

bool is_specialised(const Container& container) {
  return !any(container.images, [](const Image& i) { return i.target.suffix == Suffix::none; });
}

std::vector<int> majors_of(const Container& container) {
  // PTX beside cubins does not count, since a build's default leaves a stray compute_52.
  const auto is_cubin = [](const Image& image) { return image.target.kind == ImageKind::cubin; };
  const bool has_cubin = any(container.images, is_cubin);
  std::vector<int> majors;
  for (const Image& image : container.images) {
    if (image.has_code && is_cubin(image) == has_cubin) {
      insert_sorted(majors, image.target.capability.major);
    }
  }
  return majors;
}

std::vector<Target> target_set(const Container& container) {
  std::vector<Target> targets;
  for (const Image& image : container.images) insert_sorted(targets, image.target);
  return targets;
}

std::vector<const Container*> usual_build(const std::vector<const Container*>& containers,
                                          Widths widths) {
  std::size_t widest = 0;
  for (const Container* container : containers) {
    widest = std::max(widest, majors_of(*container).size());
  }
  const std::size_t least = widths == Widths::widest_only ? widest : (widest + 1) / 2;
  std::map<std::vector<Target>, std::vector<const Container*>> by_set;
  for (const Container* container : containers) {
    if (majors_of(*container).size() >= least) by_set[target_set(*container)].push_back(container);
  }
  // Between sets that are equally common, the one with more targets is the usual one.
  const auto rank = [](const auto& group) {
    return std::pair(group.second.size(), group.first.size());
  };
  std::pair<std::size_t, std::size_t> best;
  for (const auto& group : by_set) best = std::max(best, rank(group));
  std::vector<const Container*> usual;
  for (const auto& group : by_set) {
    if (rank(group) == best) usual.insert(usual.end(), group.second.begin(), group.second.end());
  }
  return usual;
}

void mark_general(std::vector<Unit>& units, const Binary& binary, const Policy& policy) {
  std::vector<Unit*> registered;
  for (Unit& unit : units) {
    unit.general = unit.container == nullptr;
    if (!unit.general && !is_loose(unit)) registered.push_back(&unit);
  }
  if (registered.empty()) return mark_best_loose(units);

  std::vector<Unit*> general = registered;
  remove_where(general, is_for_other_gpus);
  const bool all_specialised = general.empty();
  if (all_specialised) general = registered;
  const bool is_nvidias = chooses_for_itself(binary);
  if (is_nvidias) {
    keep_usual_build(general);
  } else if (all_specialised || policy.allow_partial) {
    keep_most_capabilities(general);
  }
  for (Unit* unit : general) unit->general = true;

  // Code that fits this GPU was meant for it, whatever the driver says. NVIDIA alone promises that
  // its libraries do without their PTX on an older driver of the same major version.
  if (is_nvidias) return;
  for (Unit* unit : registered) {
    const Cause cause = unit->choice.cause;
    if (lies_with_driver(cause) && outcome_of(cause) == Verdict::fails) unit->general = true;
  }
  // Likewise PTX that was added for later GPUs, and that the driver cannot compile for them.
  for (Unit& unit : units) {
    if (unit.choice.cause == Cause::ptx_for_other_gpu && !is_specialised(*unit.container))
      unit.general = true;
  }
}

}  // namespace cuprobe
