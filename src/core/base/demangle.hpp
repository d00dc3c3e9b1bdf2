// Turns a kernel's symbol into its C++ name.
#pragma once

#include <string>

namespace cuprobe {

/// A kernel's C++ name. Template arguments too large to read are left out; a name that is not
/// mangled comes back as it is.
std::string demangle(const std::string& name);

}  // namespace cuprobe
