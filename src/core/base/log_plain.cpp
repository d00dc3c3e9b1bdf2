// Writes the log without spdlog, for the two files and for a CMake host that lacks it.
#include <cstdio>
#include <string_view>

#include <cuprobe/log.hpp>

#include "core/base/log_writer.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

void write_to_stderr(LogLevel level, std::string_view text) {
  (void)std::fputs(cat("[cuprobe] [", level, "] ", text, '\n').c_str(), stderr);
}

}  // namespace cuprobe
