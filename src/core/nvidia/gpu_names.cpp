// Matches the words of a typed name with those of the known products.
#include "core/nvidia/gpu_names.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

// clang-format off
constexpr std::string_view kKeys[] = {
    "export", "torch_cuda_arch_list", "cmake_cuda_architectures", "-dcmake_cuda_architectures",
    "cudaarchs", "-gencode", "--generate-code", "-arch", "--gpu-architecture", "arch", "code",
    "--gres", "gres", "--gpus", "--gpus-per-node",
    "nvidia.com/gpu.product", "cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator",
    "karpenter.k8s.aws/instance-gpu-name", "gpu.nvidia.com/class", "accelerator",
};
// clang-format on

constexpr std::string_view kGresNames[] = {"gres/gpu:", "gres:gpu:", "gpu:", "shard:", "mps:"};
/// The letter that says what a vGPU is for, after its gigabytes.
constexpr std::string_view kVgpuSeries[] = {"q", "c", "b", "a", "b4", "cme"};
/// The letters after the model that say which board a vGPU is cut from.
constexpr std::string_view kVgpuBoards[] = {"dx", "xm", "xl", "d", "x", "l", "p", "c"};
constexpr int kMemorySizesGb[] = {12, 16, 24, 32, 40, 48, 64, 80, 94, 96, 141, 144, 180, 192};

/// Removes and returns what follows the last of `separators`. Empty where there is none.
std::string_view consume_last(std::string_view& text, std::string_view separators) {
  const std::size_t at = text.find_last_of(separators);
  if (at == std::string_view::npos) return {};
  const std::string_view last = text.substr(at + 1);
  text.remove_suffix(last.size() + 1);
  return last;
}

/// Removes a last number of up to `most`, with the separator before it.
bool consume_last_number(std::string_view& text, std::string_view separators, int most) {
  std::string_view rest = text;
  const auto number = parse_number(consume_last(rest, separators));
  if (!number || *number > most) return false;
  text = rest;
  return true;
}

// Words that never change the capability. Anything else that we do not know refuses the name, since
// it might: "RTX 4000" is three different GPUs, told apart by one word. In these patterns '#' is
// any number and '?' a number of one digit. No other number is allowed, for it may be a second GPU.
constexpr std::string_view kBrands[] = {"nvidia", "geforce", "tesla", "grid",
                                        "quadro", "dgx",     "hgx"};
// clang-format off
constexpr std::string_view kVariants[] = {
    // Models and editions.
    "ti", "super", "d", "v2", "oem", "edition", "generation", "gen", "gen?", "lovelace", "grace", "workstation",
    "server", "dc", "collectors", "superchip", "gpu", "tensorcore",
    // Form factors and boards.
    "laptop", "mobile", "embedded", "with", "maxq", "design", "sff", "active", "passive", "ls",
    "ac", "lc", "pcie", "pci", "sxm", "sxm?", "dgxs", "fhhl", "pg##", "nvlink", "nvl", "nvl?",
    "nvl16", "nvl32", "nvl36", "nvl72",
    // Memory.
    "#gb", "#gib", "#g", "hbm", "hbm?", "hbm?e", "3e",
    // Jetson.
    "jetson", "agx", "nvgpu", "developer", "kit", "industrial",
    // MIG profiles, such as 1c.3g.20gb+me, vGPU sizes, and what Kubernetes and clouds add.
    "mig", "#c", "#q", "me", "gfx", "shared", "mega", "vws",
    // How many there are: "8xH100".
    "?x", "x?",
};
// clang-format on

/// Lower-case runs of letters and of digits with a space between: "a 100 80 gb" for "A100-80GB".
std::string normalised(std::string_view text) {
  std::string out;
  char previous = ' ';
  for (const char c : lower(text)) {
    // What is not ASCII stays, so that a word of it is refused rather than dropped.
    if (is_digit(c) || is_letter(c) || static_cast<unsigned char>(c) >= 0x80) {
      const bool continues = is_digit(c) ? is_digit(previous) : is_letter(previous);
      if (!continues && !out.empty()) out += ' ';
      out += c;
    }
    previous = c;
  }
  return out;
}

std::string without_spaces(std::string text) {
  text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
  return text;
}

/// Removes `pattern` from the front of a normalised text, whatever the spaces.
bool consume_pattern(std::string_view& text, std::string_view pattern) {
  std::string_view rest = text;
  for (const char c : pattern) {
    consume(rest, " ");
    if (c == '#' || c == '?') {
      const auto number = consume_number(rest);
      if (!number || (c == '?' && *number > 9)) return false;
    } else if (!consume(rest, {&c, 1})) {
      return false;
    }
  }
  // A10 is not the start of A100.
  if (!rest.empty() && is_digit(rest[0])) return false;
  text = rest;
  return true;
}

/// A product's name as patterns.
struct ProductPattern {
  Product product;
  std::vector<std::string> words;
  /// The word that a name must have: the last with a digit. Empty for a name such as "Orin NX".
  std::optional<std::size_t> model;
  std::string architecture;
};

ProductPattern entry_for(const Product& product) {
  ProductPattern entry{product, {}, {}, lower(find_architecture(product.capability)->name)};
  for (const std::string_view word : split(product.name, ' ')) {
    // "RTX 3050 A" is another model than "RTX 3050".
    if (word.size() == 1 && entry.model) {
      entry.words.back() += lower(word);
      continue;
    }
    if (any(word, is_digit)) entry.model = entry.words.size();
    entry.words.push_back(without_spaces(normalised(word)));
  }
  return entry;
}

const std::vector<ProductPattern>& entries() {
  static const std::vector<ProductPattern> all = [] {
    std::vector<ProductPattern> list;
    for (const Product& product : known_products()) list.push_back(entry_for(product));
    return list;
  }();
  return all;
}

/// One bit for each of an entry's words.
using WordSet = unsigned;

/// The sets of an entry's words that, with brands and variants between them, make up all of `text`.
std::set<WordSet> readings(std::string_view text, const ProductPattern& entry) {
  // By the length of what is left. Words may be run together, so several ways lead on from a place.
  std::vector<std::set<WordSet>> reached(text.size() + 1);
  reached[text.size()] = {0};
  for (std::size_t left = text.size(); left > 0; --left) {
    if (reached[left].empty()) continue;
    const auto advance = [&](std::string_view pattern, WordSet word) {
      std::string_view rest = text.substr(text.size() - left);
      if (!consume_pattern(rest, pattern)) return;
      for (const WordSet used : reached[left]) {
        if ((used & word) == 0) reached[rest.size()].insert(used | word);
      }
    };
    for (std::size_t i = 0; i < entry.words.size(); ++i) advance(entry.words[i], 1U << i);
    for (const std::string_view brand : kBrands) advance(brand, 0);
    for (const std::string_view variant : kVariants) advance(variant, 0);
    advance(entry.architecture, 0);
  }
  return reached[0];
}

/// Whether a word says enough to stand for the product. A letter or two match too much by chance.
bool is_distinctive(const ProductPattern& entry, std::size_t word) {
  constexpr std::size_t kShortestName = 4;
  if (entry.model) return word == *entry.model;
  return entry.words[word].size() >= kShortestName && entry.words[word] != entry.architecture;
}

enum class NameFit { none, part, whole };

NameFit fit_of(const std::string& text, const std::string& letters, const ProductPattern& entry) {
  WordSet distinctive = 0;
  for (std::size_t i = 0; i < entry.words.size(); ++i) {
    if (is_distinctive(entry, i) && contains(letters, entry.words[i])) distinctive |= 1U << i;
  }
  if (distinctive == 0) return NameFit::none;
  const std::set<WordSet> found = readings(text, entry);
  if (found.count((1U << entry.words.size()) - 1) != 0) return NameFit::whole;
  const bool in_part = any(found, [&](WordSet used) { return (used & distinctive) != 0; });
  return in_part ? NameFit::part : NameFit::none;
}

/// "Quadro 4000" is a Fermi, not a part of the name "Quadro RTX 4000".
bool is_old_quadro(std::string_view text) {
  const std::size_t at = text.find("quadro ");
  if (at == std::string_view::npos || contains(text, "rtx")) return false;
  text.remove_prefix(at);
  return consume_pattern(text, "quadro#");
}

std::string without_brands(std::string_view letters) {
  for (const std::string_view brand : kBrands) consume(letters, brand);
  return std::string(letters);
}

}  // namespace

std::string_view without_keys(std::string_view text) {
  while (includes(kKeys, text.substr(0, text.find_first_of("=: \t")))) {
    const std::size_t key_end = text.find_first_of("=: \t");
    text.remove_prefix(std::min(text.find_first_not_of("=: \t", key_end), text.size()));
  }
  return text;
}

std::string_view without_gres(std::string_view text) {
  if (std::string_view rest = text;
      consume(rest, "gpu ") && consume_number(rest) && consume(rest, ":")) {
    return trim(rest);
  }
  // Slurm's names have no spaces, and "A100 9.0:1" must not lose its end.
  if (contains(text, " ") || !contains(text, ":")) return text;
  constexpr int kMostGpus = 256;  // "V100:535" more likely names a driver.
  std::string_view type = text;
  consume_last_number(type, ":=", kMostGpus);
  if (ends_with(type, ":no_consume")) consume_last(type, ":");
  for (const std::string_view name : kGresNames) consume(type, name);
  return type;
}

std::optional<std::string_view> without_vgpu_profile(std::string_view text) {
  std::string_view profile = consume_last(text, "-_");
  if (!consume_number(profile) || !includes(kVgpuSeries, profile)) return std::nullopt;
  constexpr int kMostMigSlices = 7;
  consume_last_number(text, "-_", kMostMigSlices);
  const std::string_view letters = text.substr(text.find_last_of("0123456789") + 1);
  if (includes(kVgpuBoards, letters)) text.remove_suffix(letters.size());
  return text;
}

std::optional<std::string_view> without_memory_size(std::string_view text) {
  if (!includes(kMemorySizesGb, parse_number(consume_last(text, "-_")))) return std::nullopt;
  return text;
}

std::string without_placement(std::string_view list) {
  std::string kept;
  while (!list.empty()) {
    const std::string start = lower(list.substr(0, 6));
    const bool opens =
        starts_with(start, "(s:") || starts_with(start, "(idx:") || start == "(uuid:";
    const std::size_t end = opens ? list.find_first_of("()", 1) : std::string_view::npos;
    if (end != std::string_view::npos && list[end] == ')') {
      list.remove_prefix(end + 1);
    } else {
      kept += list[0];
      list.remove_prefix(1);
    }
  }
  return kept;
}

std::vector<Product> products_named(std::string_view name) {
  const std::string text = normalised(name);
  if (is_old_quadro(text)) return {};
  const std::string letters = without_spaces(text);
  std::vector<Product> whole;
  std::vector<Product> part;
  for (const ProductPattern& entry : entries()) {
    // A Jetson T2000 is no Quadro T2000.
    if (contains(letters, "jetson") && !is_jetson(entry.product.capability)) continue;
    const NameFit fit = fit_of(text, letters, entry);
    if (fit == NameFit::whole) whole.push_back(entry.product);
    if (fit == NameFit::part) part.push_back(entry.product);
  }
  if (whole.empty()) return part;
  // "GTX 980 Ti" is also a whole "GTX 980" with a variant.
  std::size_t longest = 0;
  for (const Product& product : whole) longest = std::max(longest, product.name.size());
  remove_where(whole, [&](const Product& product) { return product.name.size() < longest; });
  return whole;
}

std::vector<Product> nearest_products(std::string_view name) {
  const std::string typed = without_brands(without_spaces(normalised(name)));
  if (is_old_quadro(normalised(name))) {
    std::vector<Product> quadros = known_products();
    remove_where(quadros, [&](const Product& product) {
      return !starts_with(product.name, "Quadro") || !ends_with(lower(product.name), typed);
    });
    return quadros;
  }
  std::vector<Product> nearest;
  std::ptrdiff_t best = 2;
  for (const ProductPattern& entry : entries()) {
    const std::string key = without_brands(join(entry.words, ""));
    const auto shared =
        std::mismatch(key.begin(), key.end(), typed.begin(), typed.end()).first - key.begin();
    if (shared > best) nearest.clear();
    best = std::max(best, shared);
    if (shared == best) nearest.push_back(entry.product);
  }
  return nearest;
}

}  // namespace cuprobe
