// The version of a package or a library, and the specifiers by which one package asks for another.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/text.hpp"

namespace cuprobe {

/// Dotted numbers, of which a missing one counts as 0.
class Version {
 public:
  Version() = default;
  Version(std::initializer_list<int> numbers) : numbers_(numbers) {}
  explicit Version(std::vector<int> numbers) : numbers_(std::move(numbers)) {}
  /// The leading numbers, so "2.9.0a0+git1234" is 2.9.0: a prerelease counts as its release.
  static Version of(std::string_view text);

  bool is_known() const { return !numbers_.empty(); }
  std::size_t size() const { return numbers_.size(); }
  int operator[](std::size_t place) const { return place < size() ? numbers_[place] : 0; }
  /// The first `count` numbers: 2.9 of 2.9.1.
  Version first(std::size_t count) const;
  /// 2.10 for 2.9.1.
  Version next_minor() const { return {(*this)[0], (*this)[1] + 1}; }
  /// Whether they are equal as far as both go, as 9.5.1 and 9.5.1.17 are.
  bool agrees_with(const Version& other) const;

  friend bool operator<(const Version& a, const Version& b);
  friend bool operator>(const Version& a, const Version& b) { return b < a; }
  friend bool operator<=(const Version& a, const Version& b) { return !(b < a); }
  friend bool operator>=(const Version& a, const Version& b) { return !(a < b); }
  friend bool operator==(const Version& a, const Version& b) { return !(a < b) && !(b < a); }
  friend bool operator!=(const Version& a, const Version& b) { return !(a == b); }
  friend std::string to_string(const Version& version) { return join(version.numbers_, "."); }

 private:
  std::vector<int> numbers_;
};

/// "cu126" for "2.9.1+cu126". Such a label marks a build that is not on PyPI.
std::string_view local_label(std::string_view version);

/// Whether a version meets a specifier such as ">=2.6,<2.9". Every version meets an empty one.
bool admits(std::string_view specifier, std::string_view version);

}  // namespace cuprobe
