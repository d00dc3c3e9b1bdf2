#include <cuprobe/version.hpp>

namespace cuprobe {

const char* library_version() { return CUPROBE_VERSION; }

}  // namespace cuprobe
