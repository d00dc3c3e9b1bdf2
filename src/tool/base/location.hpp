// Where a file lies: on disk, or within archives.
#pragma once

#include <string>
#include <string_view>

#include "core/base/text.hpp"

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
  /// Its text without that of a folder that it lies in.
  std::string below(const Location& folder) const {
    return Location(view().substr(folder.steps_.size())).text();
  }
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

}  // namespace cuprobe
