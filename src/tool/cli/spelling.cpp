// Compares words by the number of edits between them.
#include "tool/cli/spelling.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>

#include "core/base/text.hpp"

namespace cuprobe::cli {
namespace {

/// The Levenshtein distance.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t edits =
          std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], edits);
    }
  }
  return row.back();
}

std::string_view without_dashes(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

}  // namespace

std::optional<std::string> likeliest_meant(std::string_view typed,
                                           const std::vector<std::string>& known) {
  constexpr std::size_t kShortestStart = 3;
  const std::string word = lower(without_dashes(typed));
  // Two letters in the wrong order are two edits, but in a short word two edits make any other.
  std::size_t fewest = word.size() > kShortestStart ? 3 : 2;
  std::optional<std::string> likeliest;
  for (const std::string& each : known) {
    const std::string_view name = without_dashes(each);
    const bool is_begun = word.size() >= kShortestStart && starts_with(name, word);
    const std::size_t edits =
        is_begun ? std::min<std::size_t>(name.size() - word.size(), 1) : edits_between(word, name);
    if (edits < fewest) {
      fewest = edits;
      likeliest = each;
    }
  }
  return likeliest;
}

}  // namespace cuprobe::cli
