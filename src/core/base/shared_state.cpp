// Where a program links both shared libraries, the dynamic linker gives every public name to the
// one that comes first. The other's private code finds that library's state through a public name,
// so that no private one has to be exported: the state lies behind the text of library_version().
#include "core/base/shared_state.hpp"

#include <type_traits>

#include <cuprobe/version.h>
#include <cuprobe/version.hpp>

namespace cuprobe {
namespace {

#define CUPROBE_TEXT(number) #number
#define CUPROBE_DOTTED(a, b, c) CUPROBE_TEXT(a) "." CUPROBE_TEXT(b) "." CUPROBE_TEXT(c)

struct SharedState {
  char version[16] =
      CUPROBE_DOTTED(CUPROBE_VERSION_MAJOR, CUPROBE_VERSION_MINOR, CUPROBE_VERSION_PATCH);
  LogState log;
};
static_assert(std::is_standard_layout_v<SharedState>, "its address is that of its first member");

#undef CUPROBE_DOTTED
#undef CUPROBE_TEXT

SharedState own_state;

}  // namespace

const char* library_version() { return own_state.version; }

LogState& log_state() {
  return reinterpret_cast<SharedState*>(const_cast<char*>(library_version()))->log;
}

}  // namespace cuprobe
