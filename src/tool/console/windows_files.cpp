// Answers the calls for a report's file on Windows. `run` refuses to start there, so it never has a
// report, and these must only let it get as far as saying so.
#include <cstdio>
#include <string>

#include "core/os/windows.hpp"
#include "tool/console/files.hpp"

namespace cuprobe {

bool is_standard_stream(const std::string& /*path*/) { return false; }

std::FILE* open_for_appending(const std::string& path) {
  return ::_wfopen(to_wide(path).c_str(), L"abN");
}

bool can_create_file_in(const std::string& /*folder*/) { return true; }

bool lock_and_empty(std::FILE* /*file*/) { return false; }

}  // namespace cuprobe
