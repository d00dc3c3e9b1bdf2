// Takes the place of the embedded library on a system for which that cannot be built.
#include <string_view>

namespace cuprobe {

std::string_view watch_library() { return {}; }

}  // namespace cuprobe
