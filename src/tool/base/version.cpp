// Compares versions, and holds them against the specifiers of Python's packaging (PEP 440).
#include "tool/base/version.hpp"

#include <algorithm>

#include "core/base/ranges.hpp"

namespace cuprobe {
namespace {

bool is_same_release(std::string_view wanted, std::string_view version) {
  const Version bound = Version::of(wanted);
  if (ends_with(wanted, "*")) return Version::of(version).first(bound.size()) == bound;
  return Version::of(version) == bound &&
         (local_label(wanted).empty() || local_label(wanted) == local_label(version));
}

bool meets_clause(std::string_view clause, std::string_view text) {
  const Version version = Version::of(text);
  if (consume(clause, "===") || consume(clause, "==")) return is_same_release(clause, text);
  if (consume(clause, "!=")) return !is_same_release(clause, text);
  if (consume(clause, "<=")) return version <= Version::of(clause);
  if (consume(clause, ">=")) return version >= Version::of(clause);
  if (consume(clause, "<")) return version < Version::of(clause);
  if (consume(clause, ">")) return version > Version::of(clause);
  if (!consume(clause, "~=")) return true;
  const Version least = Version::of(clause);
  const std::size_t fixed = std::max<std::size_t>(least.size(), 1) - 1;
  return version >= least && version.first(fixed) == least.first(fixed);
}

}  // namespace

Version Version::of(std::string_view text) {
  Version version;
  text = text.substr(text.find('!') + 1);  // An epoch orders no two releases that we compare.
  while (const auto number = consume_number(text)) {
    version.numbers_.push_back(*number);
    if (!consume(text, ".")) break;
  }
  return version;
}

Version Version::first(std::size_t count) const {
  Version shorter = *this;
  shorter.numbers_.resize(count);
  return shorter;
}

bool Version::agrees_with(const Version& other) const {
  const std::size_t shared = std::min(size(), other.size());
  return first(shared) == other.first(shared);
}

bool operator<(const Version& a, const Version& b) {
  for (std::size_t place = 0; place < std::max(a.size(), b.size()); ++place) {
    if (a[place] != b[place]) return a[place] < b[place];
  }
  return false;
}

std::string_view local_label(std::string_view version) {
  return contains(version, "+") ? version.substr(version.find('+') + 1) : std::string_view();
}

bool admits(std::string_view specifier, std::string_view version) {
  return !any(split(specifier, ','),
              [&](std::string_view clause) { return !meets_clause(clause, version); });
}

}  // namespace cuprobe
