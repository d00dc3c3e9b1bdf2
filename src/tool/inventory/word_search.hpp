// Looks for a word in the bytes of one file, as they pass.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "core/binary/window.hpp"

namespace cuprobe {

class WordSearch {
 public:
  explicit WordSearch(Markers words) : words_(words) {}

  void add(std::string_view bytes) {
    if (is_found_) return;
    const std::size_t overlap = words_.longest();
    recent_ += bytes.substr(0, overlap);
    is_found_ =
        find_marker(recent_, words_) < recent_.size() || find_marker(bytes, words_) < bytes.size();
    if (bytes.size() > overlap) recent_ = bytes.substr(bytes.size() - overlap);
    recent_.erase(0, recent_.size() - std::min(recent_.size(), overlap));
  }
  bool is_found() const { return is_found_; }

 private:
  Markers words_;
  std::string recent_;  // A word may straddle two calls.
  bool is_found_ = false;
};

}  // namespace cuprobe
