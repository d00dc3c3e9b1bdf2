// The files and links of one archive or image, as a tree.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

/// Without "./", a leading slash or a trailing one.
inline std::string member_path(std::string_view name) {
  const std::string path = normal_path(name.substr(0, name.find('\0')));
  return path.substr(starts_with(path, "/") ? 1 : 0);
}

/// Files and symbolic links by their member_path(). Folders are implied.
template <class File>
struct FileTree {
  struct Node {
    File file{};  ///< Null for a link.
    std::string link_target{};
    bool is_excluded = false;
  };

  std::map<std::string, Node> nodes;

  static std::string child_of(const std::string& folder, std::string_view name) {
    return folder.empty() ? std::string(name) : cat(folder, '/', name);
  }

  /// Follows every link, never above the top. A loop leads nowhere, so it stays as written.
  std::string resolve(std::string_view path) const {
    constexpr int kMaxLinks = 40;  // As in Linux.
    std::string done;
    std::vector<std::string_view> pending = split(path, '/');
    std::reverse(pending.begin(), pending.end());
    for (int links = 0; !pending.empty();) {
      const std::string_view part = pending.back();
      pending.pop_back();
      if (part == "..") done.erase(contains(done, "/") ? done.rfind('/') : 0);
      if (part.empty() || part == "." || part == "..") continue;
      std::string next = child_of(done, part);
      const auto node = nodes.find(next);
      if (node == nodes.end() || node->second.file) {
        done = std::move(next);
        if (done.size() > limits::kNameBytes) return member_path(path);
        continue;
      }
      if (++links > kMaxLinks) return member_path(path);
      if (starts_with(node->second.link_target, "/")) done.clear();
      const std::vector<std::string_view> target = split(node->second.link_target, '/');
      pending.insert(pending.end(), target.rbegin(), target.rend());
    }
    return done;
  }

  /// Through any links. Null where there is none.
  File file_at(std::string_view path) const {
    const auto node = nodes.find(resolve(path));
    return node != nodes.end() ? node->second.file : nullptr;
  }

  bool has_folder(std::string_view path) const {
    const std::string start = child_of(resolve(path), "");
    const auto first = nodes.lower_bound(start);
    return first != nodes.end() && starts_with(first->first, start);
  }

  void erase_below(const std::string& folder) {
    if (folder.empty()) return nodes.clear();
    constexpr char kAfterSlash = '/' + 1;
    nodes.erase(nodes.lower_bound(folder + '/'), nodes.lower_bound(folder + kAfterSlash));
  }
};

}  // namespace cuprobe
