// GPUs and drivers as people type them.
#include <cuprobe/catalog.hpp>
#include <cuprobe/text.hpp>

#include "arch/spelling.hpp"
#include "arch/tables.hpp"
#include "support/lists.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kLongestName = 200;

// Words that never change the capability. Anything else that we do not know refuses the name,
// since it might: "RTX 4000" is three different GPUs, told apart by one word.
constexpr std::string_view kBrands[] = {"nvidia", "geforce", "tesla", "grid"};
constexpr std::string_view kVariants[] = {
    "ti",     "super", "d",      "laptop",    "mobile",      "gpu",   "with",
    "max",    "q",     "design", "sxm",       "pcie",        "nvl",   "hbm",
    "e",      "gb",    "g",      "mig",       "sff",         "dgxs",  "fhhl",
    "ls",     "ac",    "server", "edition",   "workstation", "nvgpu", "generation",
    "jetson", "agx",   "active", "superchip", "developer",   "kit"};

/// Lower-case runs of letters and of digits, so that spacing and punctuation do not matter.
Words words_of(std::string_view text) {
  Words words;
  char previous = ' ';
  for (const char c : lower(text)) {
    const bool continues = is_digit(c) ? is_digit(previous) : is_letter(previous);
    if (is_digit(c) || is_letter(c)) (continues ? words.back() : words.emplace_back()) += c;
    previous = c;
  }
  return words;
}

/// Whether `text` is made of variant words, architecture names and the numbers between them.
bool is_variant(std::string_view text, const std::string& architecture) {
  std::vector<bool> reached(text.size() + 1);
  reached[0] = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!reached[at]) continue;
    if (text[at] == ' ') reached[at + 1] = true;
    // "SXM4", "NVL72" and "80GB", but not the number of a second GPU whose comma is missing.
    std::string_view rest = text.substr(at);
    if (consume_number(rest)) {
      const std::size_t end = text.size() - rest.size();
      const bool is_size = starts_with(trim(rest), "g") || starts_with(trim(rest), "q");
      if (end == at + 1 || is_size || ends_with(text.substr(0, at), "nvl ")) reached[end] = true;
    }
    if (starts_with(text.substr(at), architecture)) reached[at + architecture.size()] = true;
    for (const std::string_view word : kVariants) {
      if (starts_with(text.substr(at), word)) reached[at + word.size()] = true;
    }
  }
  return reached.back();
}

/// Removes the letters and digits of `product` from the front of `text`, whatever the spaces.
bool consume_product(std::string_view& text, std::string_view product) {
  for (const char c : product) {
    consume(text, " ");
    if (!consume(text, {&c, 1})) return false;
  }
  // A10 is not the start of A100.
  return text.empty() || !is_digit(text[0]) || !is_digit(product.back());
}

std::string without_brands(std::string_view text) {
  for (const std::string_view brand : kBrands) {
    if (consume(text, brand)) return without_brands(trim(text));
  }
  return std::string(text);
}

struct Match {
  NamedGpu gpu;
  std::size_t length;
};

/// The products that `typed` names in full, perhaps with variant words around.
std::vector<Match> full_matches(const std::string& typed) {
  std::vector<Match> matches;
  for (const Architecture& architecture : known_architectures()) {
    for (const std::string& product : architecture.products) {
      const std::string key = join(words_of(product), "");
      for (const std::string_view lead : {"", "jetson"}) {
        std::string_view rest = typed;
        if (consume(rest, lead) && consume_product(rest, key) &&
            is_variant(rest, lower(architecture.name.value_or("")))) {
          matches.push_back({{product, architecture.compute_capability}, key.size()});
        }
      }
    }
  }
  return matches;
}

/// The products whose names include all of `typed`'s words: "4090", "Orin", "RTX 6000".
std::vector<NamedGpu> partial_matches(Words typed) {
  if (typed.size() > 1) {
    const auto is_filler = [](const std::string& word) {
      return includes(kVariants, word) && word != "gb";
    };
    remove_where(typed, is_filler);
  }
  // The series spans more generations than our table lists of it.
  if (typed == Words{"quadro"}) return {};
  std::vector<NamedGpu> matches;
  for (const Architecture& architecture : known_architectures()) {
    for (const std::string& product : architecture.products) {
      const Words words = words_of(product);
      if (!typed.empty() && !any(typed, [&](const auto& word) { return !includes(words, word); })) {
        matches.push_back({product, architecture.compute_capability});
      }
    }
  }
  return matches;
}

/// For the error message: the products that share the longest start with `typed`.
std::vector<NamedGpu> nearest_products(const std::string& typed) {
  std::vector<NamedGpu> nearest;
  std::ptrdiff_t best = 1;
  for (const Architecture& architecture : known_architectures()) {
    for (const std::string& product : architecture.products) {
      const std::string key = join(words_of(product), "");
      const auto shared =
          std::mismatch(key.begin(), key.end(), typed.begin(), typed.end()).first - key.begin();
      if (shared > best) nearest.clear();
      best = std::max(best, shared);
      if (shared == best) nearest.push_back({product, architecture.compute_capability});
    }
  }
  return nearest;
}

std::string list_of(const std::vector<NamedGpu>& gpus) {
  Words names;
  for (const NamedGpu& gpu : gpus) names.push_back(cat(gpu.label, " (", gpu.capability, ')'));
  return join(names);
}

std::optional<Capability> parse_capability(std::string_view text) {
  for (const std::string_view prefix : {"sm", "compute", "cc"}) consume(text, prefix);
  text.remove_prefix(std::min(text.find_first_not_of(" _-"), text.size()));
  std::string_view dotted = text;
  auto capability = consume_version<Capability>(dotted);
  if (capability) {
    text = dotted;
    if (!consume(text, "a")) consume(text, "f");
  } else if (const auto target = consume_target(text, ImageKind::cubin)) {
    capability = target->capability;
  }
  const bool plausible =
      capability && capability->major >= 2 && capability->major < 30 && capability->minor < 10;
  return plausible && text.empty() ? capability : std::nullopt;
}

Error refusal(std::string_view what, std::string_view text, const std::string& why) {
  return {ErrorCode::invalid_argument, "",
          cat(what, " \"", printable(text.substr(0, kLongestName)), "\": ", why)};
}

}  // namespace

Result<NamedGpu> parse_gpu(std::string_view text) {
  if (const auto capability = parse_capability(lower(trim(text)))) {
    return NamedGpu{sm_name(*capability), *capability};
  }
  if (text.size() > kLongestName) return refusal("unknown GPU", text, "the name is too long");
  const std::string typed = without_brands(join(words_of(text), " "));

  const std::vector<Match> full = full_matches(typed);
  const auto shorter = [](const Match& a, const Match& b) { return a.length < b.length; };
  if (!full.empty()) return std::max_element(full.begin(), full.end(), shorter)->gpu;

  const std::vector<NamedGpu> partial = partial_matches(words_of(typed));
  if (any(partial, [&](const NamedGpu& gpu) { return gpu.capability != partial[0].capability; })) {
    return refusal("ambiguous GPU", text, "it could be " + list_of(partial));
  }
  // A letter or two matches too much by chance.
  constexpr std::size_t kShortestPart = 4;
  if (!partial.empty() && typed.size() >= kShortestPart) {
    return partial.size() == 1 ? partial[0]
                               : NamedGpu{printable(trim(text)), partial[0].capability};
  }
  const auto nearest = nearest_products(join(words_of(typed), ""));
  return refusal("unknown GPU", text,
                 cat(nearest.empty() ? "" : "the nearest known are " + list_of(nearest) + "; ",
                     "give a compute capability such as 9.0, or a name from `cuprobe gpus`"));
}

Result<CudaVersion> parse_driver(std::string_view text) {
  const std::string typed = lower(trim(text));
  std::string_view rest = typed;
  for (const std::string_view prefix : {"cuda", "r", "v"}) {
    if (consume(rest, prefix)) rest = trim(rest);
  }
  std::vector<int> numbers;
  for (const std::string_view part : split(rest, '.')) {
    numbers.push_back(parse_number(part).value_or(-1));
  }
  const bool well_formed = numbers.size() <= 3 && !includes(numbers, -1);
  const int first = numbers[0];
  const int second = numbers.size() > 1 ? numbers[1] : 0;
  if (well_formed && first >= 7 && first < 100 && second < 100) return CudaVersion{first, second};
  if (!well_formed || first < 100) {
    return refusal("unknown driver", text,
                   "give a CUDA version such as 12.4, or a release such as 550 or 550.54.14");
  }
  if (const auto cuda = cuda_of_release(first)) return *cuda;
  return refusal("unknown driver", text,
                 "that release is not in our table; give the CUDA version that nvidia-smi shows");
}

}  // namespace cuprobe
