// Opens the file that the command writes a report to, on Windows.
#include <cstdio>
#include <string>

#include "core/os/windows.hpp"
#include "tool/console/files.hpp"

namespace cuprobe {

std::FILE* open_report_file(const std::string& path) {
  return ::_wfopen(to_wide(path).c_str(), L"wbN");
}

}  // namespace cuprobe
