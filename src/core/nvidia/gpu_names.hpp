#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/text.hpp"
#include "core/nvidia/gpus.hpp"

namespace cuprobe {

// What lists of GPUs and lists of drivers have in common.

constexpr std::size_t kLongestTypedName = 200;
constexpr std::size_t kLongestTypedList = std::size_t{128} << 10;

/// `what "text": why`, with the text made safe to print.
Error refusal(std::string_view what, std::string_view text, const std::string& why);

/// Turns the spaces, dashes and marks that documents and spreadsheets put in into ASCII.
std::string plain_text(std::string_view text);

/// Splits at commas, semicolons, bars, line ends, quotes and square brackets. No item is empty.
std::vector<std::string_view> list_items(std::string_view list);
/// Splits at spaces and tabs. No word is empty.
std::vector<std::string_view> words_in(std::string_view item);

/// Reads names that have only spaces between them, such as "RTX 4090 Tesla T4": at each word, the
/// longest run that `parse` takes. The error is that for the rest from the first word that fits
/// none.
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

// What build systems, schedulers and hypervisors put around the name of a GPU. All take lower case.

/// Without "torch_cuda_arch_list=", "-gencode arch=", "nvidia.com/gpu.product=" and their like.
std::string_view without_keys(std::string_view text);

/// "a100" for Slurm's "gpu:a100:4" or "gres/gpu:a100=4", and for nvidia-smi's "gpu 0: a100".
std::string_view without_gres(std::string_view text);

/// "grid a100" for the vGPU type "grid a100d-40c". Empty where it ends in no vGPU profile.
std::optional<std::string_view> without_vgpu_profile(std::string_view text);

/// "a100" for "a100_80". Empty where it does not end in a size of memory that is joined to it.
std::optional<std::string_view> without_memory_size(std::string_view text);

/// Without Slurm's "(S:0-1)" and "(IDX:0,2)" and nvidia-smi's "(UUID: ...)". This one takes any
/// case.
std::string without_placement(std::string_view list);

// Which products a typed name could mean.

/// The best readings of `name`, in any case, spacing and word order. A product is a reading only if
/// it accounts for every word. One that is named in full ("Jetson Nano") outranks those that are
/// named in part ("Nano", "4090").
std::vector<Product> products_named(std::string_view name);

/// For an error message: the products that share the longest start with `name`.
std::vector<Product> nearest_products(std::string_view name);

}  // namespace cuprobe
