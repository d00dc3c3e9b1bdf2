// Searches of a whole range at a time.
//
// They are plain loops, because libstdc++ unrolls its own four times, which costs every program
// that embeds us size and compile time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace cuprobe {

/// Whether each row of a table stands at the index that its enumerator has.
template <class Row, std::size_t N, class Enum>
constexpr bool is_indexed_by(const Row (&table)[N], Enum Row::*key) {
  for (std::size_t i = 0; i < N; ++i) {
    if (static_cast<std::size_t>(table[i].*key) != i) return false;
  }
  return true;
}

/// Adds to a short sorted list, unless the value is there.
template <class T>
void insert_sorted(std::vector<T>& list, const T& value) {
  const auto place = std::lower_bound(list.begin(), list.end(), value);
  if (place == list.end() || value < *place) list.insert(place, value);
}

/// The first element that `matches`, or null.
template <class Range, class Predicate>
auto find_first(Range& range, Predicate matches) -> decltype(&*std::begin(range)) {
  for (auto& element : range) {
    if (matches(element)) return &element;
  }
  return nullptr;
}

/// The first element whose `member` has that value, or null.
template <class Range, class Member, class T>
auto* find_with(Range& range, Member member, const T& value) {
  return find_first(range, [&](const auto& each) { return each.*member == value; });
}

template <class Range, class Predicate>
bool any(const Range& range, Predicate matches) {
  for (const auto& element : range) {
    if (matches(element)) return true;
  }
  return false;
}

template <class T, class Predicate>
void remove_where(std::vector<T>& list, Predicate matches) {
  auto kept = list.begin();
  for (T& element : list) {
    if (matches(element)) continue;
    if (&*kept != &element) *kept = std::move(element);
    ++kept;
  }
  list.erase(kept, list.end());
}

template <class Range, class T>
bool includes(const Range& range, const T& value) {
  for (const auto& element : range) {
    if (element == value) return true;
  }
  return false;
}

template <class T>
void add_all(std::vector<T> more, std::vector<T>& list) {
  list.insert(list.end(), std::make_move_iterator(more.begin()),
              std::make_move_iterator(more.end()));
}

/// What `convert` makes of each element.
template <class Range, class Convert>
auto mapped(const Range& range, Convert convert) {
  std::vector<decltype(convert(*std::begin(range)))> results;
  results.reserve(std::size(range));
  for (const auto& element : range) results.push_back(convert(element));
  return results;
}

}  // namespace cuprobe
