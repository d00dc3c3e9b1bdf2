#pragma once

#include <array>
#include <cstddef>

namespace cuprobe {

/// An enumerator's name, from names in the enumeration's order.
template <class Enum, class... Names>
const char* name_of(Enum value, Names... names) {
  const std::array<const char*, sizeof...(Names)> table{names...};
  const auto index = static_cast<std::size_t>(value);
  return index < table.size() ? table[index] : "unknown";
}

}  // namespace cuprobe
