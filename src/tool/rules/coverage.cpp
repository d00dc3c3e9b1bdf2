// Judges a file on every known GPU, and sums its kernels up.
#include "tool/rules/coverage.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include <cuprobe/target.hpp>

#include "core/nvidia/gpus.hpp"

namespace cuprobe {
namespace {

/// Containers with the same role and targets share a verdict, and a library has few such kinds.
Binary one_of_each_kind(const Binary& binary) {
  Binary reduced{binary.path, binary.format, binary.soname, binary.needed, {}, binary.unknown};
  std::set<std::pair<Role, std::vector<std::pair<Target, bool>>>> seen;
  decltype(seen)::value_type kind;
  for (const Container& container : binary.containers) {
    kind.first = container.role;
    kind.second.clear();
    for (const Image& image : container.images) {
      kind.second.emplace_back(image.target, image.has_code);
    }
    if (!seen.insert(kind).second) continue;
    Container& copy = reduced.containers.emplace_back(container);
    copy.sample_kernels.clear();
  }
  return reduced;
}

}  // namespace

std::vector<Coverage> coverage_of(const Binary& binary) {
  std::vector<Coverage> coverage{{Verdict::native, {}},
                                 {Verdict::jit, {}},
                                 {Verdict::partial, {}},
                                 {Verdict::fails, {}},
                                 {Verdict::unknown, {}}};
  const Binary reduced = one_of_each_kind(binary);
  for (Architecture& known : known_architectures()) {
    Platform platform;
    platform.gpu = known.compute_capability;
    const Assessment result = assess(reduced, platform);
    const bool usable = result.verdict == Verdict::partial && result.passed;
    const Verdict verdict = usable ? result.general : result.verdict;
    for (Coverage& entry : coverage) {
      if (entry.verdict == verdict) entry.gpus.push_back(known);
    }
  }
  return coverage;
}

std::vector<KernelSize> kernels_by_size(const Binary& binary) {
  std::map<std::string_view, KernelSize> by_name;
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      for (const Kernel& kernel : image.kernels) {
        KernelSize& total = by_name[kernel.mangled_name];
        total.size_bytes += kernel.size_bytes;
        ++total.images;
      }
    }
  }
  std::vector<KernelSize> kernels;
  kernels.reserve(by_name.size());
  for (const auto& [name, total] : by_name) {
    kernels.push_back({std::string(name), total.size_bytes, total.images});
  }
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const auto& a, const auto& b) { return a.size_bytes > b.size_bytes; });
  return kernels;
}

}  // namespace cuprobe
