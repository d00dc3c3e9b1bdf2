/// Printing for every enumeration.
#pragma once

#include <iosfwd>
#include <type_traits>

namespace cuprobe {

/// Prints any of our enumerators by the name that to_string() gives it.
template <class Traits, class Enum,
          class = std::enable_if_t<std::is_enum_v<Enum> && !std::is_convertible_v<Enum, int>>,
          class = decltype(to_string(Enum()))>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, Enum value) {
  return out << to_string(value);
}

}  // namespace cuprobe
