#include <set>

#include <cuprobe/catalog.hpp>
#include <cuprobe/text.hpp>

#include "core/base/text.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

// What lists of GPUs and lists of drivers have in common.

constexpr std::size_t kLongestTypedName = 200;
constexpr std::size_t kLongestTypedList = std::size_t{128} << 10;

constexpr std::pair<std::string_view, std::string_view> kTypography[] = {
    {"\xC2\xA0", " "},                                                 // No-break space
    {"\xE2\x80\xAF", " "},                                             // Narrow no-break space
    {"\xE2\x80\x91", "-"},                                             // Non-breaking hyphen
    {"\xE2\x80\x93", "-"},                                             // En dash
    {"\xC3\x97", "x"},                                                 // Multiplication sign
    {"\xE2\x80\x9C", "\""}, {"\xE2\x80\x9D", "\""}, {"\xC2\xAE", ""},  // Registered
    {"\xE2\x84\xA2", ""},                                              // Trade mark
    {"\xE2\x80\x8B", ""},                                              // Zero-width space
    {"\xEF\xBB\xBF", ""},                                              // Byte order mark
};

/// No piece is empty.
std::vector<std::string_view> split_at_any(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!trim(piece).empty()) pieces.push_back(trim(piece));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

/// `what "text": why`, with the text made safe to print.
Error refusal(std::string_view what, std::string_view text, const std::string& why) {
  return {ErrorCode::invalid_argument, "",
          cat(what, " \"", printable(text.substr(0, kLongestTypedName)), "\": ", why)};
}

/// Turns the spaces, dashes and marks that documents and spreadsheets put in into ASCII.
std::string plain_text(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto* row =
        find_first(kTypography, [&](const auto& r) { return starts_with(text, r.first); });
    plain += row != nullptr ? row->second : text.substr(0, 1);
    text.remove_prefix(row != nullptr ? row->first.size() : 1);
  }
  return plain;
}

std::vector<std::string_view> list_items(std::string_view list) {
  return split_at_any(list, ",;|\r\n\"'[]");
}

std::vector<std::string_view> words_in(std::string_view item) { return split_at_any(item, " \t"); }

/// Reads names that have only spaces between them, such as "RTX 4090 Tesla T4": at each word, the
/// longest run that `parse` takes. The error is for the rest, from the first word that fits none.
template <class T, class Parse>
Result<std::vector<T>> parse_runs(std::string_view item, Parse parse) {
  constexpr std::size_t kMostWordsInName = 12;
  const std::vector<std::string_view> words = words_in(item);
  const auto run = [&](std::size_t first, std::size_t end) {
    const std::string_view last = words[end - 1];
    const auto size = static_cast<std::size_t>(last.data() - words[first].data()) + last.size();
    return std::string_view(words[first].data(), size);
  };
  std::vector<T> values;
  for (std::size_t first = 0; first < words.size();) {
    std::size_t end = std::min(words.size(), first + kMostWordsInName);
    Result<T> value = parse(run(first, end));
    Error error = value.error();
    while (!value && --end > first) value = parse(run(first, end));
    if (!value) {
      if (first > 0) error.cause = refusal("in", item, error.cause).cause;
      return error;
    }
    values.push_back(std::move(*value));
    first = end;
  }
  return values;
}

// GPUs as people type them.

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
  if (typed.size() > kLongestTypedName)
    return refusal("unknown GPU", typed, "the name is too long");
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

// Drivers as people type them, and as distributions name them.

using Numbers = std::vector<int>;

/// What the words before the number say that it is.
enum class Scheme { any, cuda, wheel_tag, release, jetson_linux, jetpack };

// A word that starts another comes after it.
constexpr std::pair<std::string_view, Scheme> kLeadingWords[] = {
    {"nvidia", Scheme::any},
    {"drivers", Scheme::any},
    {"driver", Scheme::any},
    {"version", Scheme::any},
    {"open", Scheme::any},
    {"utils", Scheme::any},
    {"headless", Scheme::any},
    {"dkms", Scheme::any},
    {"tesla", Scheme::any},
    {"cuda", Scheme::cuda},
    {"cu", Scheme::wheel_tag},
    {"jetpack", Scheme::jetpack},
    {"jp", Scheme::jetpack},
    {"l4t", Scheme::jetson_linux},
    {"jetson linux", Scheme::jetson_linux},
    {"release", Scheme::any},
    {"r", Scheme::release},
    {"v", Scheme::any},
};
/// Builds of one release, as package names have them.
constexpr std::string_view kFlavours[] = {"server", "open", "dkms", "utils", "grid", "xx"};

struct JetsonRow {
  int major;
  int first_minor;
  int last_minor;
  CudaVersion cuda;
};

constexpr JetsonRow kJetsonLinux[] = {
    {28, 2, 5, {9, 0}},  {31, 0, 1, {10, 0}}, {32, 1, 3, {10, 0}},
    {32, 4, 7, {10, 2}}, {34, 0, 1, {11, 4}}, {35, 1, 6, {11, 4}},
    {36, 2, 3, {12, 2}}, {36, 4, 5, {12, 6}}, {38, 1, 4, {13, 0}},
};
constexpr JetsonRow kJetPack[] = {
    {3, 2, 3, {9, 0}},  {4, 0, 3, {10, 0}}, {4, 4, 6, {10, 2}}, {5, 0, 1, {11, 4}},
    {6, 0, 0, {12, 2}}, {6, 1, 2, {12, 6}}, {7, 0, 1, {13, 0}},
};
/// nvidia-smi on Jetson Linux 36.4 prints 540.4.0. No other driver has this number.
constexpr int kJetsonSmiRelease = 540;
constexpr int kJetsonSmiLinux = 36;

constexpr const char* kAskForCuda = "give the CUDA version that nvidia-smi shows, such as 12.4";

Scheme consume_leading_words(std::string_view& text) {
  Scheme scheme = Scheme::any;
  while (const auto* row =
             find_first(kLeadingWords, [&](const auto& r) { return starts_with(text, r.first); })) {
    text.remove_prefix(row->first.size());
    text.remove_prefix(std::min(text.find_first_not_of(" \t-_:="), text.size()));
    if (scheme == Scheme::any) scheme = row->second;
  }
  return scheme;
}

/// Removes "550.54.15", and the epoch in RPM's "3:550.54.15".
Numbers consume_numbers(std::string_view& text, std::string_view separators) {
  if (text.size() > 2 && is_digit(text[0]) && text[1] == ':') text.remove_prefix(2);
  Numbers numbers;
  while (const auto number = consume_number(text)) {
    numbers.push_back(*number);
    if (text.size() < 2 || !contains(separators, text.substr(0, 1)) || !is_digit(text[1])) break;
    text.remove_prefix(1);
  }
  return numbers;
}

/// "-0ubuntu1" or "-1.el9", but not the end of a range, such as "-570" or "-12.8".
bool is_package_revision(std::string_view text, const Numbers& version) {
  if (!consume(text, "-") || version.size() < 2 || contains(text, " ")) return false;
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  if (digits == 0 || digits == 3) return false;
  return version[0] >= 100 || (version.size() == 3 && !contains(text, "."));
}

bool is_flavour(std::string_view text) {
  while (!text.empty()) {
    text.remove_prefix(std::min(text.find_first_not_of(" -_"), text.size()));
    const auto* word =
        find_first(kFlavours, [&](std::string_view w) { return starts_with(text, w); });
    if (word == nullptr) return false;
    text.remove_prefix(word->size());
  }
  return true;
}

template <class Rows>
Result<CudaVersion> jetson_cuda(const Rows& rows, const Numbers& numbers, std::string_view typed) {
  std::optional<CudaVersion> found;
  std::vector<std::string> candidates;
  for (const JetsonRow& row : rows) {
    const bool has_minor =
        numbers.size() == 1 || (numbers[1] >= row.first_minor && numbers[1] <= row.last_minor);
    if (row.major != numbers[0] || !has_minor) continue;
    found = row.cuda;
    candidates.push_back(cat(row.major, '.', row.first_minor, " (CUDA ", row.cuda, ')'));
  }
  if (candidates.size() == 1) return *found;
  if (candidates.empty()) {
    return refusal("unknown driver", typed,
                   cat("that Jetson release is not in our table; ", kAskForCuda));
  }
  return refusal("ambiguous driver", typed, "it could be " + join(candidates, " or "));
}

/// A CUDA version may be newer than our table, but not so much that it is more likely a mistake.
bool is_cuda_version(int major, int minor) { return major >= 7 && major < 20 && minor < 10; }

/// 12.4 for a wheel's 124, and for the 12040 of cuDriverGetVersion.
std::optional<CudaVersion> unpacked_cuda(int number, Scheme scheme) {
  const bool is_tag = scheme == Scheme::wheel_tag || scheme == Scheme::cuda;
  if (is_tag && is_cuda_version(number / 10, number % 10))
    return CudaVersion{number / 10, number % 10};
  const CudaVersion api{number / 1000, number % 1000 / 10};
  if (number % 10 == 0 && is_cuda_version(api.major, api.minor)) return api;
  return std::nullopt;
}

/// 560 for the 32.0.15.6094 that Windows shows for 560.94.
std::optional<int> windows_release(const Numbers& numbers) {
  if (numbers.size() != 4 || numbers[2] / 10 != 1 || numbers[3] > 9999) return std::nullopt;
  return numbers[2] % 10 * 100 + numbers[3] / 100;
}

Result<CudaVersion> cuda_of_driver(int release, std::string_view typed) {
  if (const auto cuda = cuda_of_release(release)) return *cuda;
  return refusal("unknown driver", typed, cat("that release is not in our table; ", kAskForCuda));
}

Error malformed(std::string_view typed) {
  return refusal(
      "unknown driver", typed,
      "give a CUDA version such as 12.4, a release such as 550 or 550.54.14, or a Jetson "
      "release such as R36.4");
}

Result<CudaVersion> cuda_of(Numbers numbers, Scheme scheme, std::string_view typed) {
  if (const auto release = windows_release(numbers)) return cuda_of_driver(*release, typed);
  if (numbers.empty() || numbers.size() > 3) return malformed(typed);
  if (scheme == Scheme::jetpack) return jetson_cuda(kJetPack, numbers, typed);
  if (scheme == Scheme::jetson_linux) return jetson_cuda(kJetsonLinux, numbers, typed);

  const int first = numbers[0];
  const bool has_minor = numbers.size() > 1;
  const int second = has_minor ? numbers[1] : 0;
  if (is_cuda_version(first, second)) return CudaVersion{first, second};
  if (const auto cuda = unpacked_cuda(first, scheme); cuda && !has_minor) return *cuda;
  if (first == kJetsonSmiRelease) {
    numbers[0] = kJetsonSmiLinux;
    return jetson_cuda(kJetsonLinux, numbers, typed);
  }
  if (first >= 100) return cuda_of_driver(first, typed);
  const bool may_be_jetson = first >= kJetsonLinux[0].major && first < 50;
  if (may_be_jetson && (scheme == Scheme::release || (scheme == Scheme::any && has_minor))) {
    return jetson_cuda(kJetsonLinux, numbers, typed);
  }
  return malformed(typed);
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

Result<CudaVersion> parse_driver(std::string_view text) {
  if (text.size() > kLongestTypedName) return refusal("unknown driver", text, "it is too long");
  const std::string plain = lower(plain_text(text));
  std::string_view rest = trim(plain);
  const Scheme scheme = consume_leading_words(rest);
  // NVIDIA's packages are called cuda-12-4, and cuda-drivers-550.
  const bool has_dashes = scheme == Scheme::cuda && rest.size() <= 4;
  const Numbers numbers = consume_numbers(rest, has_dashes ? ".-" : ".");
  if (!is_flavour(rest) && !is_package_revision(rest, numbers)) return malformed(text);
  return cuda_of(numbers, scheme, text);
}

Result<std::vector<CudaVersion>> parse_drivers(std::string_view list) {
  if (list.size() > kLongestTypedList) {
    return Error{ErrorCode::over_limit, "",
                 "a list of drivers is over " + format_bytes(kLongestTypedList)};
  }
  const std::string plain = plain_text(list);
  const auto parse = [&](std::string_view run) -> Result<CudaVersion> {
    // In "12,8" the 8 is no CUDA 8.0.
    if (run.size() > 1 || run.size() == trim(plain).size()) return parse_driver(run);
    return refusal("unknown driver", plain, "write a CUDA version with a point, such as 12.8");
  };
  std::vector<CudaVersion> drivers;
  for (const std::string_view item : list_items(plain)) {
    const auto some = parse_runs<CudaVersion>(item, parse);
    if (!some) return some.error();
    drivers.insert(drivers.end(), some->begin(), some->end());
  }
  if (drivers.empty()) return Error{ErrorCode::invalid_argument, "", "a list of drivers is empty"};
  return drivers;
}

}  // namespace cuprobe
