// Reads drivers as people type them, and as distributions name them.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/catalog.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/releases.hpp"
#include "core/nvidia/typed_lists.hpp"

namespace cuprobe {
namespace {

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
    {28, 2, 5, {9, 0}},  {31, 0, 1, {10, 0}}, {32, 1, 3, {10, 0}}, {32, 4, 7, {10, 2}},
    {34, 0, 1, {11, 4}}, {35, 1, 6, {11, 4}}, {36, 2, 3, {12, 2}}, {36, 4, 5, {12, 6}},
    {38, 1, 4, {13, 0}}, {39, 2, 2, {13, 2}},
};
constexpr JetsonRow kJetPack[] = {
    {3, 2, 3, {9, 0}},  {4, 0, 3, {10, 0}}, {4, 4, 6, {10, 2}}, {5, 0, 1, {11, 4}},
    {6, 0, 0, {12, 2}}, {6, 1, 2, {12, 6}}, {7, 0, 1, {13, 0}}, {7, 2, 2, {13, 2}},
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
  if (is_tag && is_cuda_version(number / 10, number % 10)) {
    return CudaVersion{number / 10, number % 10};
  }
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
