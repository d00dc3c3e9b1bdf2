// Switches one thread's locale to UTF-8.
#pragma once

namespace cuprobe {

/// While it lives, the C library takes this thread's text to be UTF-8. Other threads, and the
/// host's own locale, are left alone.
class Utf8Locale {
 public:
  Utf8Locale();
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale();  // NOLINT(performance-trivially-destructible): only on some systems.

 private:
  void* previous_ = nullptr;
};

}  // namespace cuprobe
