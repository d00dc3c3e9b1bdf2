// Leaves the locale as it is, since Windows needs no switch to UTF-8.
#include "tool/os/locale.hpp"

namespace cuprobe {

// Libraries for Windows convert through UTF-16, whatever the locale is.
Utf8Locale::Utf8Locale() = default;
Utf8Locale::~Utf8Locale() = default;

}  // namespace cuprobe
