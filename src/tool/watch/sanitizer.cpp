// Lets AddressSanitizer start, which it would otherwise refuse to do behind a preloaded library.
#include "tool/watch/basics.hpp"

namespace cuprobe::watch {

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
CUPROBE_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }

}  // namespace cuprobe::watch
