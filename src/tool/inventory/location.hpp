// Where a file lies: on disk, or within archives. And the files of one archive or image, as a tree.
#pragma once

#include "core/seam.hpp"

namespace cuprobe {

/// A path on disk, and then a path within each archive on the way. Users see them joined by '!',
/// which a name may hold too, so no code cuts that text. A folder's ends in its separator.
class Location {
 public:
  Location() = default;
  explicit Location(std::string_view path_on_disk) : steps_(path_on_disk) {}

  /// Within this archive. With no path, its top folder.
  Location member(std::string_view path = "") const { return *this + std::string(1, kInto) + path; }
  /// For a folder: what lies at that path below it.
  Location operator+(std::string_view path) const { return Location(cat(steps_, path)); }
  /// For one that was relative to a file: what it is once that file has a place.
  void move_to(const Location& file) { steps_.insert(0, file.steps_); }

  bool is_packed() const { return steps_.find(kInto) != std::string::npos; }
  bool is_top() const { return !steps_.empty() && steps_.back() == kInto; }
  /// The top folder of the archive that holds it. Empty on disk.
  Location top() const { return Location(view().substr(0, steps_.rfind(kInto) + 1)); }
  /// Its path within that archive, or on disk.
  std::string_view path() const { return view().substr(steps_.rfind(kInto) + 1); }
  /// The same as a loader sees it, to which the archive's top is the root.
  std::string loader_path() const { return cat(is_packed() ? "/" : "", path()); }
  /// The file on disk that it is, or that it lies within.
  std::string_view file_on_disk() const { return view().substr(0, steps_.find(kInto)); }
  /// The folder that holds it. An archive's top lies in the archive's folder.
  Location folder() const {
    return Location(view().substr(0, trimmed().find_last_of(kSeparators) + 1));
  }
  std::string_view name() const { return trimmed().substr(folder().steps_.size()); }
  bool lies_in(const Location& folder) const { return starts_with(steps_, folder.steps_); }

  std::string text() const { return join(split(steps_, kInto), "!"); }
  bool empty() const { return steps_.empty(); }
  friend bool operator==(const Location& a, const Location& b) { return a.steps_ == b.steps_; }
  friend bool operator!=(const Location& a, const Location& b) { return !(a == b); }
  friend bool operator<(const Location& a, const Location& b) { return a.steps_ < b.steps_; }

 private:
  static constexpr char kInto = '\0';
  static constexpr std::string_view kSeparators{"/\0", 2};

  std::string_view view() const { return steps_; }
  std::string_view trimmed() const {
    return view().substr(0, view().find_last_not_of(kSeparators) + 1);
  }

  std::string steps_;
};

inline std::string to_string(const Location& location) { return location.text(); }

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
