// Matches the user's globs against the paths below an input.
#include "tool/inventory/exclusions.hpp"

#include <optional>
#include <utility>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/glob.hpp"

namespace cuprobe {
namespace {

std::string_view without_last_slash(std::string_view path) {
  if (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path;
}

/// What follows `folder` in `glob`. An image in a folder has '!' in place of the slash.
std::optional<std::string> after_folder(std::string_view glob, std::string_view folder) {
  if (!consume(glob, folder) || !(consume(glob, "/") || consume(glob, "!"))) return std::nullopt;
  return std::string(glob);
}

}  // namespace

Exclusions Exclusions::for_file(const std::vector<std::string>& globs, std::string_view path) {
  return {globs, path.substr(0, path.rfind('/') + 1), ""};
}

Exclusions Exclusions::for_folder(const std::vector<std::string>& globs, std::string_view path) {
  const std::string above = cat(path, ends_with(path, "/") ? "" : "/");
  return {globs, above, file_name(without_last_slash(path))};
}

Exclusions::Exclusions(const std::vector<std::string>& globs, std::string_view above,
                       std::string_view folder_name)
    : above_bytes_(above.size()) {
  std::string_view typed_folder = above;
  consume(typed_folder, "./");
  if (!typed_folder.empty()) typed_folder.remove_suffix(1);
  for (const std::string& typed : globs) {
    if (find_with(rules_, &Rule::typed, typed) != nullptr) continue;
    const std::string slashed = with_slashes(typed);
    std::string_view glob = without_last_slash(slashed);
    consume(glob, "./");
    Rule& rule = rules_.emplace_back(Rule{typed, std::string(glob), {}});
    if (auto rest = after_folder(glob, typed_folder)) rule.from_input.push_back(std::move(*rest));
    if (consume(glob, "*/") || consume(glob, "**/")) rule.from_input.emplace_back(glob);
    auto rest = folder_name.empty() ? std::nullopt : after_folder(glob, folder_name);
    if (rest) rule.from_input.push_back(std::move(*rest));
  }
}

bool Exclusions::matches(const Rule& rule, std::string_view path) const {
  if (path.size() <= above_bytes_) return false;
  path.remove_prefix(above_bytes_);
  const auto leads = [&](const std::string& glob) { return glob_matches_leading(glob, path); };
  if (any(rule.from_input, leads)) return true;
  while (!leads(rule.anywhere)) {
    const std::size_t end = path.find_first_of("/!");
    if (end == std::string_view::npos) return false;
    path.remove_prefix(end + 1);
  }
  return true;
}

bool Exclusions::matches(std::string_view path) const {
  return any(rules_, [&](const Rule& rule) { return matches(rule, path); });
}

bool Exclusions::drop(std::string_view path, Inventory& inventory,
                      std::size_t LeftOut::*count) const {
  bool dropped = false;
  for (const Rule& rule : rules_) {
    if (!matches(rule, path)) continue;
    inventory.left_out[rule.typed].*count += 1;
    dropped = true;
  }
  return dropped;
}

}  // namespace cuprobe
