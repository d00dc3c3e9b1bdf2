// The lines that stand for a binary's device code, in the records of wheels and of environments.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <cuprobe/binary.hpp>

#include "core/base/text.hpp"

namespace cuprobe {

/// The enumerator that to_string() gives this name.
template <class Enum>
Enum named(std::string_view name) {
  constexpr int kMostEnumerators = 32;
  for (int i = 0; i < kMostEnumerators; ++i) {
    if (name == to_string(static_cast<Enum>(i))) return static_cast<Enum>(i);
  }
  throw std::runtime_error(cat("nothing is called ", name));
}

/// Its soname, what it needs, and its units by their targets and versions. Each line is indented.
std::string lines_for(const Binary& binary);

/// The same for binaries whose code differs only in its size.
std::string kind_of_code(Binary binary);

/// Takes a line of lines_for() back, as its first word and the rest. Any other line changes
/// nothing.
void add_line(const std::string& key, const std::string& rest, Binary& file);

}  // namespace cuprobe
