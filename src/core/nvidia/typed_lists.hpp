// What the parsers of GPUs and of drivers have in common.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/result.hpp>

namespace cuprobe {

constexpr std::size_t kLongestTypedName = 200;
constexpr std::size_t kLongestTypedList = std::size_t{128} << 10;

/// The error `what "text": why`, with the text made safe to print.
Error refusal(std::string_view what, std::string_view text, const std::string& why);

/// Turns the spaces, dashes and marks that documents and spreadsheets put in into ASCII.
std::string plain_text(std::string_view text);

/// What stands between a list's commas, semicolons, line ends, quotes and brackets.
std::vector<std::string_view> list_items(std::string_view list);
std::vector<std::string_view> words_in(std::string_view item);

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

}  // namespace cuprobe
