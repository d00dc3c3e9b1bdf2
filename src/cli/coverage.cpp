#include "coverage.hpp"

#include <algorithm>
#include <set>

namespace cuprobe::cli {
namespace {

/// Containers with the same role and targets share a verdict, and a library has few such kinds.
Binary one_of_each_kind(const Binary& binary) {
  Binary reduced{binary.path, binary.format, binary.soname, binary.needed, {}, binary.unknown};
  std::set<std::pair<Role, std::vector<std::pair<Target, bool>>>> seen;
  decltype(seen)::value_type kind;
  for (const Container& container : binary.containers) {
    kind.first = container.role;
    kind.second.clear();
    for (const Image& image : container.images)
      kind.second.emplace_back(image.target, image.has_code);
    if (!seen.insert(kind).second) continue;
    Container& copy = reduced.containers.emplace_back(container);
    copy.sample_kernels.clear();
  }
  return reduced;
}

}  // namespace

std::vector<Coverage> coverage_of(const Binary& binary) {
  std::vector<Coverage> coverage{{Verdict::native, "native", {}},
                                 {Verdict::jit, "by JIT", {}},
                                 {Verdict::partial, "in part", {}},
                                 {Verdict::fails, "not at all", {}},
                                 {Verdict::unknown, "unknown", {}}};
  const Binary reduced = one_of_each_kind(binary);
  for (Architecture& known : known_architectures()) {
    Platform platform;
    platform.gpu = known.compute_capability;
    const Assessment result = assess(reduced, platform);
    const bool usable = result.verdict == Verdict::partial && result.passed;
    for (Coverage& entry : coverage) {
      if (entry.verdict == (usable ? result.general : result.verdict)) entry.gpus.push_back(known);
    }
  }
  return coverage;
}

std::string generations(const std::vector<Architecture>& gpus) {
  std::vector<std::pair<std::string, std::string>> groups;
  for (const Architecture& gpu : gpus) {
    const std::string name = gpu.name.value_or("unnamed");
    const auto same = std::find_if(groups.begin(), groups.end(),
                                   [&](const auto& group) { return group.first == name; });
    if (same == groups.end()) {
      groups.emplace_back(name, to_string(gpu.compute_capability));
    } else {
      same->second += ' ' + to_string(gpu.compute_capability);
    }
  }
  std::string text;
  for (const auto& [name, numbers] : groups) {
    text.append(text.empty() ? "" : ", ").append(name).append(" ").append(numbers);
  }
  return text;
}

}  // namespace cuprobe::cli
