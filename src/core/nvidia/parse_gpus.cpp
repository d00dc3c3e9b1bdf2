// Reads GPUs as people type them, and as build systems and schedulers list them.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/catalog.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/gpu_names.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/releases.hpp"
#include "core/nvidia/typed_lists.hpp"

namespace cuprobe {
namespace {

using Gpus = std::vector<NamedGpu>;

/// The names that TORCH_CUDA_ARCH_LIST takes, and what PyTorch builds for each.
constexpr std::pair<std::string_view, std::string_view> kGenerations[] = {
    {"kepler", "3.5"},
    {"kepler+tesla", "3.7"},
    {"maxwell", "5.0 5.2"},
    {"maxwell+tegra", "5.3"},
    {"pascal", "6.0 6.1"},
    {"volta", "7.0"},
    {"volta+tegra", "7.2"},
    {"turing", "7.5"},
    {"ampere", "8.0 8.6"},
    {"ampere+tegra", "8.7"},
    {"ada", "8.9"},
    {"hopper", "9.0"},
    {"blackwell", "10.0 10.3 12.0 12.1"},
    {"blackwell+tegra", "11.0"},
};

/// What CMake and nvcc take in place of a list.
constexpr std::string_view kToolkitWords[] = {"all", "all-major", "native"};

/// "sm_90a", "9.0+ptx", "90-real", "cc 9.0". The suffixes say what to build, not for which GPU.
std::optional<Capability> parse_capability(std::string_view text) {
  for (const std::string_view prefix : {"sm", "compute capability", "compute", "cc"}) {
    consume(text, prefix);
  }
  text.remove_prefix(std::min(text.find_first_not_of(" _-"), text.size()));
  std::string_view dotted = text;
  auto capability = consume_version<Capability>(dotted);
  if (capability) {
    text = dotted;
    if (!consume(text, "a")) consume(text, "f");
  } else if (const auto target = consume_target(text, ImageKind::cubin)) {
    capability = target->capability;
  }
  const bool is_whole = text.empty() || text == "+ptx" || text == "-real" || text == "-virtual";
  const bool plausible =
      capability && capability->major >= 2 && capability->major < 30 && capability->minor < 10;
  return plausible && is_whole ? capability : std::nullopt;
}

NamedGpu gpu_of(Capability capability) { return {sm_name(capability), capability}; }

/// None where `word` is no generation's name.
Gpus gpus_of_generation(std::string_view word) {
  Gpus gpus;
  for (const auto& [name, capabilities] : kGenerations) {
    if (word != name && word != cat(name, "+ptx")) continue;
    for (const std::string_view number : words_in(capabilities)) {
      if (const auto capability = parse_capability(number)) gpus.push_back(gpu_of(*capability));
    }
  }
  return gpus;
}

std::vector<Product> products_labelled(std::string_view label) {
  if (auto products = products_named(label); !products.empty()) return products;
  if (const auto name = without_memory_size(label)) return products_named(*name);
  const auto board = without_vgpu_profile(label);
  if (!board) return {};
  // The types of the Quadro RTX 6000 leave out "Quadro". Those of later cards say which they are.
  return products_named(cat("quadro ", *board));
}

std::string list_of(const std::vector<Product>& products) {
  constexpr std::size_t kMostCandidates = 12;
  std::vector<std::string> names;
  for (const Product& product : products) {
    if (names.size() == kMostCandidates) {
      return cat(join(names), " and ", products.size() - kMostCandidates, " more");
    }
    names.push_back(cat(product.name, " (", product.capability, ')'));
  }
  return join(names);
}

Error unknown_gpu(std::string_view typed, std::string_view label) {
  if (includes(kToolkitWords, label)) {
    return refusal(
        "unknown GPU", typed,
        "what that means depends on the toolkit and machine of the build; name the GPUs");
  }
  const std::vector<Product> nearest = nearest_products(label);
  return refusal("unknown GPU", typed,
                 cat(nearest.empty() ? "" : "the nearest known are " + list_of(nearest) + "; ",
                     "give a compute capability such as 9.0, or a name from `cuprobe gpus`"));
}

/// A capability or a product.
Result<NamedGpu> parse_name(std::string_view typed) {
  if (typed.size() > kLongestTypedName) {
    return refusal("unknown GPU", typed, "the name is too long");
  }
  const std::string text = lower(typed);
  const std::string_view value = without_keys(text);
  if (const auto capability = parse_capability(value)) return gpu_of(*capability);

  const std::string_view label = without_gres(value);
  // A label's punctuation is ignored, which would make a GTX 1080 of "10.80".
  const bool is_version =
      contains(label, ".") && label.find_first_not_of("0123456789.") > label.size();
  const std::vector<Product> products =
      is_version ? std::vector<Product>() : products_labelled(label);
  if (products.empty()) return unknown_gpu(typed, label);
  const Product& first = products[0];
  if (any(products, [&](const Product& other) { return other.capability != first.capability; })) {
    return refusal("ambiguous GPU", typed, "it could be " + list_of(products));
  }
  return NamedGpu{products.size() == 1 ? std::string(first.name) : printable(typed),
                  first.capability};
}

/// A list of nothing but generations and capabilities. Next to a product, a generation's name is
/// part of that product's: "RTX A6000 Ada" is a mistake, not two GPUs.
std::optional<Gpus> parse_architectures(std::string_view item) {
  const std::string text = lower(item);
  Gpus gpus;
  for (const std::string_view word : words_in(without_keys(text))) {
    const auto capability = parse_capability(word);
    const Gpus some = capability ? Gpus{gpu_of(*capability)} : gpus_of_generation(word);
    if (some.empty()) return std::nullopt;
    gpus.insert(gpus.end(), some.begin(), some.end());
  }
  return gpus;
}

/// Names with only spaces between them.
Result<Gpus> parse_item(std::string_view item) {
  if (auto gpus = parse_architectures(item)) return std::move(*gpus);
  return parse_runs<NamedGpu>(item, [](std::string_view run) -> Result<NamedGpu> {
    const auto capability = parse_number(run) ? parse_capability(run) : std::nullopt;
    if (!capability) return parse_name(run);
    return refusal(
        "ambiguous number", run,
        cat("write ", run, "GB for a size of memory, or ", *capability, " for another GPU"));
  });
}

}  // namespace

Result<NamedGpu> parse_gpu(std::string_view text) {
  if (text.size() > kLongestTypedName) return refusal("unknown GPU", text, "the name is too long");
  const std::string plain = without_placement(plain_text(text));
  const Gpus generation = gpus_of_generation(lower(trim(plain)));
  if (generation.empty()) return parse_name(trim(plain));
  if (generation.size() == 1) return generation[0];
  std::vector<std::string> labels;
  for (const NamedGpu& gpu : generation) labels.push_back(gpu.label);
  return refusal("ambiguous GPU", trim(plain), "it could be " + join(labels));
}

Result<std::vector<NamedGpu>> parse_gpus(std::string_view list) {
  if (list.size() > kLongestTypedList) {
    return Error{ErrorCode::over_limit, "",
                 "a list of GPUs is over " + format_bytes(kLongestTypedList)};
  }
  const std::string plain = without_placement(plain_text(list));
  Gpus gpus;
  std::set<std::string> labels;
  for (const std::string_view item : list_items(plain)) {
    const Result<Gpus> some = parse_item(item);
    if (!some) return some.error();
    for (const NamedGpu& gpu : *some) {
      if (labels.insert(gpu.label).second) gpus.push_back(gpu);
    }
  }
  if (gpus.empty()) return Error{ErrorCode::invalid_argument, "", "a list of GPUs is empty"};
  return gpus;
}

}  // namespace cuprobe
