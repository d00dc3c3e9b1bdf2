// Divides a file into units, follows its device links, and tells general code from specialised.
#include "core/compat/units.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/selection.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

using Containers = std::vector<const Container*>;

/// A file with more distinct device links than this is not worked out.
constexpr std::size_t kMaxLinks = 64;

bool has_code(const Container& container) {
  return any(container.images, [](const Image& image) { return image.has_code; });
}

/// What a device link for `capability` takes from an object, or null.
const Image* link_input(const Container& object, Capability capability) {
  for (const ImageKind kind : {ImageKind::cubin, ImageKind::ptx, ImageKind::lto}) {
    if (const Image* image = best_image(object, kind, capability)) return image;
  }
  // The linker has no doubts about Tegra.
  return find_first(object.images,
                    [&](const Image& image) { return fit(image.target, capability) != Fit::no; });
}

bool is_alike(const Container& a, const Container& b) {
  const auto same = [](const Image& x, const Image& y) {
    return x.target == y.target && x.has_code == y.has_code && x.compression == y.compression &&
           x.toolkit_major == y.toolkit_major;
  };
  return std::equal(a.images.begin(), a.images.end(), b.images.begin(), b.images.end(), same);
}

bool is_loose(const Unit& unit) {
  return unit.container != nullptr &&
         (unit.container->role == Role::loose || unit.container->role == Role::text);
}

/// As far as this driver can see, the container has no image for the GPU.
bool finds_nothing(const Choice& choice) {
  return choice.cause == Cause::no_image || choice.cause == Cause::concat_too_new;
}

/// The device links of a file, and what its objects can give them.
struct Links {
  Containers all;
  std::set<Capability> supplied;  ///< The targets of links for which some object has code.
};

/// The distinct device links. An empty one beside a real one is nvcc's stub, and links nothing.
Links links_of(const Binary& binary) {
  const auto is_real = [](const Container& c) { return c.role == Role::linked && has_code(c); };
  const bool has_real = any(binary.containers, is_real);
  Links links;
  std::set<Capability> targets;
  for (const Container& link : binary.containers) {
    if (link.role != Role::linked || (has_real && !is_real(link))) continue;
    if (any(links.all, [&](const Container* other) { return is_alike(*other, link); })) continue;
    links.all.push_back(&link);
    for (const Image& image : link.images) targets.insert(image.target.capability);
    if (links.all.size() > kMaxLinks) break;
  }
  // The device runtime alone can give a linked cubin its code.
  const bool has_runtime =
      find_with(binary.containers, &Container::role, Role::device_runtime) != nullptr;
  for (const Capability target : targets) {
    const auto supplies = [&](const Container& object) {
      return object.role == Role::relocatable && has_code(object) &&
             link_input(object, target) != nullptr;
    };
    if (has_runtime || any(binary.containers, supplies)) links.supplied.insert(target);
  }
  return links;
}

/// An object that has nothing for a linked cubin was left out of it, or was pruned afterwards, as
/// Bazel does to NCCL's.
Choice without_input(const Container& object, const Choice& linked, const Links& links) {
  // The cubin has code, so some object once had.
  if (links.supplied.count(linked.image->target.capability) == 0) return linked;
  const auto is_ptx = [](const Image& image) { return image.target.kind == ImageKind::ptx; };
  const bool looks_pruned = std::all_of(object.images.begin(), object.images.end(), is_ptx);
  return {looks_pruned ? Cause::unclear_link : Cause::left_out_of_link};
}

Unit through_link(const Container& object, const Container& link, const Links& links,
                  const Platform& platform) {
  Choice choice = choose(link, platform);
  if (finds_nothing(choice)) {
    choice = choose(object, platform);
    if (finds_nothing(choice)) choice.cause = Cause::left_out_of_link;
    return {&object, choice, true};
  }
  if (choice.cause == Cause::empty_image) choice.cause = Cause::empty_link;
  if (loads(choice.cause)) {
    const Image* input = link_input(object, choice.image->target.capability);
    if (input == nullptr) choice = without_input(object, choice, links);
    if (input != nullptr && !input->has_code) choice = {Cause::empty_image, input};
  }
  // Where the linked cubin turns out not to fit, the driver links again.
  if (choice.cause == Cause::cubin_may_fit) {
    if (Choice own = choose(object, platform); loads(own.cause)) {
      if (own.cause == Cause::ptx_loads) own.cause = Cause::ptx_loads_if_cubin_does_not;
      return {&object, own, true};
    }
  }
  return {&object, choice, false, &link};
}

/// No file says which link holds an object, so every link that it could have gone into must agree.
Unit linked_unit(const Container& object, const Links& links, const Platform& platform) {
  Containers candidates;
  for (const Container* link : links.all) {
    const auto lacks = [&](const Image& i) { return !link_input(object, i.target.capability); };
    if (!any(link->images, lacks)) candidates.push_back(link);
  }
  if (candidates.empty()) candidates = links.all;
  const Unit unit = through_link(object, *candidates[0], links, platform);
  const auto differs = [&](const Container* link) {
    const Cause other = through_link(object, *link, links, platform).choice.cause;
    return outcome_of(other) != outcome_of(unit.choice.cause);
  };
  const bool unclear = links.all.size() > kMaxLinks || any(candidates, differs);
  return unclear ? Unit{&object, {Cause::unclear_link}} : unit;
}

/// An object with nothing that fits is left out of a link at load time, and the others still run.
/// One whose image is refused takes the whole link with it, as does a missing device runtime.
void spread_link_failure(const Binary& binary, const Platform& platform, std::vector<Unit>& units) {
  std::optional<Choice> fatal;
  const auto note = [&](const Choice& choice) {
    const bool refused = choice.cause == Cause::jit_disabled || wants_newer_driver(choice.cause);
    if (refused && !fatal) fatal = choice;
  };
  for (const Unit& unit : units) {
    if (unit.relinked) note(unit.choice);
  }
  bool lacks_runtime = false;
  for (const Container& container : binary.containers) {
    if (container.role != Role::device_runtime) continue;
    const Choice choice = choose(container, platform);
    note(choice);
    lacks_runtime |= choice.cause == Cause::no_image;
  }
  for (Unit& unit : units) {
    if (!unit.relinked) continue;
    if (lacks_runtime && loads(unit.choice.cause)) unit.choice = {Cause::no_device_runtime};
    if (fatal) unit.choice = *fatal;
  }
}

bool is_lto_only(const Container& container) {
  return !any(container.images,
              [](const Image& image) { return image.target.kind != ImageKind::lto; });
}

/// A program hands such containers to nvJitLink, never to the driver. Beside other code they are
/// therefore no units.
void drop_nvjitlink_input(const Binary& binary, std::vector<Unit>& units) {
  const bool needs_nvjitlink = any(binary.needed, [](const std::string& library) {
    return contains(lower(library), "nvjitlink");
  });
  const auto is_input = [&](const Unit& unit) {
    const Role role = unit.container->role;
    return is_lto_only(*unit.container) &&
           (role == Role::loose || (role == Role::registered && needs_nvjitlink));
  };
  if (!std::all_of(units.begin(), units.end(), is_input)) remove_where(units, is_input);
}

/// The driver does not load LTO IR, but a linker or the program's own nvJitLink may still use it.
void spare_lto(const Binary& binary, const Platform& platform, bool has_link,
               std::vector<Unit>& units) {
  const bool nothing_loads = !any(units, [](const Unit& u) { return loads(u.choice.cause); });
  for (Unit& unit : units) {
    const Container& container = *unit.container;
    const bool is_link_input = container.role == Role::relocatable || container.role == Role::bare;
    const bool awaits_link = is_link_input && !has_link && binary.format != Format::elf &&
                             binary.format != Format::windows;
    const bool fits = best_image(container, ImageKind::lto, platform.gpu) != nullptr;
    const bool may_be_used = (awaits_link && (is_lto_only(container) || fits)) ||
                             (container.role == Role::loose && nothing_loads && fits);
    if (may_be_used && unit.choice.cause == Cause::no_image) unit.choice = {Cause::not_linked_yet};
  }
}

/// Raises what a unit needs to `version`. On an older driver it does not load.
void require(CudaVersion version, Cause otherwise, const Platform& platform, Choice& choice) {
  // Code that fits no driver keeps its own cause, since a newer driver would not help it.
  if (outcome_of(choice.cause) == Verdict::fails && !wants_newer_driver(choice.cause)) return;
  choice.needs = std::max(choice.needs, version);
  if (platform.driver && *platform.driver < version) choice.cause = otherwise;
}

/// Code outside the CUDA sections may be far older than the file, as in cuFFT. What nvcc registers,
/// even with no kernel, shows the static runtime. NVIDIA builds a library with one toolkit.
CudaVersion runtime_of_loose_code(const Binary& binary) {
  const bool is_nvidias = kernel_library(binary) != nullptr;
  int major = 0;
  for (const Container& container : binary.containers) {
    if (container.role != Role::registered && !(is_nvidias && container.role == Role::loose)) {
      continue;
    }
    for (const Image& image : container.images) {
      major = std::max(major, image.toolkit_major.value_or(0));
    }
  }
  return {major, 0};
}

void apply_driver_rules(const Binary& binary, const Platform& platform, std::vector<Unit>& units) {
  const CudaVersion shared_runtime = runtime_needs(binary);
  const CudaVersion for_loose = std::max(shared_runtime, runtime_of_loose_code(binary));
  const CudaVersion knows_gpu = earliest_driver_for(platform.gpu);
  const bool seen_earlier = platform.observed && platform.driver && *platform.driver < knows_gpu;
  for (Unit& unit : units) {
    unit.runtime = is_loose(unit) ? for_loose : shared_runtime;
    require(unit.runtime, Cause::runtime_too_new, platform, unit.choice);
    require(seen_earlier ? *platform.driver : knows_gpu, Cause::gpu_too_new, platform, unit.choice);
  }
  // A driver does not see a GPU that it has dropped. With no driver given, the code's needs pick
  // one.
  const auto last = last_driver_for(platform.gpu);
  if (!last || platform.observed) return;
  for (Unit& unit : units) {
    Choice& choice = unit.choice;
    // Code that does not fit the GPU keeps its own cause, since an older driver would not help it.
    if (outcome_of(choice.cause) == Verdict::fails) continue;
    if (platform.driver.value_or(choice.needs) > *last) choice.cause = Cause::gpu_dropped;
  }
}

/// Nothing shows what a program does with the cubins in its data, or what it falls back on:
/// NVIDIA's profiling libraries keep some for patching other code. So those that do not load are no
/// units.
std::vector<Unit> embedded_units(const Binary& binary, const Platform& platform) {
  std::vector<Unit> units;
  for (const Container& container : binary.containers) {
    if (container.role != Role::embedded || !has_code(container)) continue;
    units.push_back({&container, choose(container, platform)});
  }
  apply_driver_rules(binary, platform, units);
  remove_where(units, [](const Unit& unit) { return !loads(unit.choice.cause); });
  return units;
}

// Which units must load.

bool is_for_other_gpus(const Unit* unit) {
  // An image that `#if __CUDA_ARCH__` left empty shows that the author ruled this GPU out.
  return unit->choice.cause == Cause::empty_image || is_specialised(*unit->container);
}

void keep_most_capabilities(std::vector<Unit*>& units) {
  const auto count = [](const Unit* unit) {
    std::set<Capability> distinct;
    for (const Image& image : unit->container->images) distinct.insert(image.target.capability);
    return distinct.size();
  };
  std::size_t most = 0;
  for (const Unit* unit : units) most = std::max(most, count(unit));
  remove_where(units, [&](const Unit* unit) { return count(unit) < most; });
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

const Image* hidden_from(const Unit& unit, const Platform& platform) {
  if (unit.loaded() == nullptr || outcome_of(unit) == Verdict::native) return nullptr;
  return hidden_by_concat(*unit.loaded(), platform);
}

CudaVersion runtime_needs(const Binary& binary) {
  CudaVersion needs;
  for (const std::string& library : binary.needed) {
    const std::vector<int> version = version_in_name(library);
    if (stem_of(library) != "libcudart" || version.empty()) continue;
    const bool minor_counts = version[0] < 11 && version.size() > 1;
    needs = std::max(needs, CudaVersion{version[0], minor_counts ? version[1] : 0});
  }
  return needs;
}

std::vector<Unit> find_units(const Binary& binary, const Platform& platform) {
  const Links links = links_of(binary);
  const bool has_objects = any(binary.containers, [](const Container& container) {
    return container.role == Role::relocatable && has_code(container);
  });
  std::vector<Unit> units;
  for (const Container& container : binary.containers) {
    // A link's code is counted once, as the objects that went into it.
    const bool is_copy = container.role == Role::linked && has_objects;
    if (is_copy || !has_code(container)) continue;
    if (container.role == Role::device_runtime || container.role == Role::embedded) continue;
    const bool is_linked = container.role == Role::relocatable && !links.all.empty();
    units.push_back(is_linked ? linked_unit(container, links, platform)
                              : Unit{&container, choose(container, platform)});
  }
  drop_nvjitlink_input(binary, units);
  spread_link_failure(binary, platform, units);
  spare_lto(binary, platform, !links.all.empty(), units);
  if (binary.unknown) units.push_back({nullptr, {Cause::unreadable}});

  if (units.empty()) return embedded_units(binary, platform);
  apply_driver_rules(binary, platform, units);
  return units;
}

bool chooses_for_itself(const Binary& binary) { return kernel_library(binary) != nullptr; }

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

Containers usual_build(const Containers& containers, Widths widths) {
  std::size_t widest = 0;
  for (const Container* container : containers) {
    widest = std::max(widest, majors_of(*container).size());
  }
  const std::size_t least = widths == Widths::widest_only ? widest : (widest + 1) / 2;
  std::map<std::vector<Target>, Containers> by_set;
  for (const Container* container : containers) {
    if (majors_of(*container).size() >= least) by_set[target_set(*container)].push_back(container);
  }
  // Between sets that are equally common, the one with more targets is the usual one.
  const auto rank = [](const auto& group) {
    return std::pair(group.second.size(), group.first.size());
  };
  std::pair<std::size_t, std::size_t> best;
  for (const auto& group : by_set) best = std::max(best, rank(group));
  Containers usual;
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
    Containers containers;
    containers.reserve(general.size());
    for (const Unit* unit : general) containers.push_back(unit->container);
    const Containers usual = usual_build(containers, Widths::widest_only);
    const std::set<const Container*> kept(usual.begin(), usual.end());
    remove_where(general, [&](const Unit* unit) { return kept.count(unit->container) == 0; });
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
    if (unit.choice.cause == Cause::ptx_for_other_gpu && !is_specialised(*unit.container)) {
      unit.general = true;
    }
  }
}

}  // namespace cuprobe
