// Switches one thread's locale to UTF-8, on Linux and macOS.
#include <clocale>

#include "core/base/platform.hpp"
#include "tool/os/locale.hpp"

#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif

namespace cuprobe {

Utf8Locale::Utf8Locale() {
  static const auto utf8 = ::newlocale(LC_CTYPE_MASK, kIsLinux ? "C.UTF-8" : "UTF-8", nullptr);
  if (utf8 != nullptr) previous_ = ::uselocale(utf8);
}

Utf8Locale::~Utf8Locale() {
  if (previous_ != nullptr) ::uselocale(static_cast<locale_t>(previous_));
}

}  // namespace cuprobe
