// Pairs the files of two releases by what their paths have in common.
#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "tool/baseline/baseline.hpp"

namespace cuprobe {
namespace {

/// Further folders up tell no two files apart in practice.
constexpr std::size_t kMostParts = 16;

/// How many of the folders above a file are also tried with their versions in place.
constexpr std::size_t kMostExactFolders = 3;

/// A number of a version, or Python's tag: the "310" of "cpython-310", or "cp310".
bool is_version(std::string_view word) {
  if (!consume(word, "cp")) consume(word, "v");
  return parse_number(word).has_value();
}

/// Without hashes and versions: "libk.so" for "libk-1a2b3c4d.so.1.0". The "126" of
/// "libk_cuda126.so" stays, since it tells one file from its neighbour, and so does a "+cu126".
std::string lasting_name(std::string_view name) {
  std::size_t end = std::min(name.find_first_of(".-+"), name.size());
  std::string kept(name.substr(0, end));
  while (end < name.size()) {
    const std::size_t start = end;
    end = std::min(name.find_first_of(".-+", start + 1), name.size());
    const std::string_view word = name.substr(start + 1, end - start - 1);
    if (!is_hash(word) && !is_version(word)) kept += name.substr(start, end - start);
  }
  return kept;
}

/// What is left of an extension module's name without its tag: "_C.so" for "_C.abi3.so".
std::string bare_name(std::string_view name) {
  std::string lasting = lasting_name(name);
  const std::size_t first = lasting.find('.');
  if (first == std::string::npos) return lasting;
  return lasting.substr(0, first) + lasting.substr(lasting.rfind('.'));
}

std::string same_name(std::string_view name) { return std::string(name); }

using Rename = std::string (*)(std::string_view);

/// How much of two paths must agree.
struct Likeness {
  std::size_t parts;          ///< The file's name and the folders above it.
  std::size_t exact_folders;  ///< The nearest of those, which keep their versions.
  Rename rename;              ///< For the file's name.
};

/// The last names of a path, the file's first.
std::string key_of(std::string_view path, const Likeness& likeness) {
  std::size_t end = path.find_last_of("/!");
  std::string key = likeness.rename(path.substr(end + 1));
  for (std::size_t part = 1; part < likeness.parts && end < path.size() && end > 0; ++part) {
    const std::size_t start = path.find_last_of("/!", end - 1);
    const std::string_view folder = path.substr(start + 1, end - start - 1);
    key += '/' + (part <= likeness.exact_folders ? std::string(folder) : lasting_name(folder));
    end = start;
  }
  return key;
}

class Matcher {
 public:
  Matcher(const std::vector<std::string>& before, const std::vector<std::string>& now)
      : before_(before), now_(now), taken_(before.size()), matches_(now.size()) {}

  /// Pairs what is still single and has equal keys, in order.
  void pair_by(const Likeness& likeness) {
    std::map<std::string, std::deque<std::size_t>> waiting;
    for (std::size_t i = 0; i < before_.size(); ++i) {
      if (!taken_[i]) waiting[key_of(before_[i], likeness)].push_back(i);
    }
    for (std::size_t i = 0; i < now_.size() && !waiting.empty(); ++i) {
      if (matches_[i]) continue;
      const auto twins = waiting.find(key_of(now_[i], likeness));
      if (twins == waiting.end()) continue;
      matches_[i] = twins->second.front();
      taken_[*matches_[i]] = true;
      twins->second.pop_front();
      if (twins->second.empty()) waiting.erase(twins);
    }
  }

  const std::vector<std::optional<std::size_t>>& matches() const { return matches_; }

 private:
  const std::vector<std::string>& before_;
  const std::vector<std::string>& now_;
  std::vector<bool> taken_;
  std::vector<std::optional<std::size_t>> matches_;
};

}  // namespace

std::vector<std::optional<std::size_t>> match_files(const std::vector<std::string>& before,
                                                    const std::vector<std::string>& now) {
  Matcher matcher(before, now);
  // The surest pairs come first: those with the most folders in common, and then the least renamed.
  for (std::size_t parts = kMostParts; parts > 0; --parts) {
    for (std::size_t exact = std::min(parts, kMostExactFolders + 1); exact-- > 0;) {
      for (const Rename rename : {same_name, lasting_name, bare_name}) {
        matcher.pair_by({parts, exact, rename});
      }
    }
  }
  return matcher.matches();
}

}  // namespace cuprobe
