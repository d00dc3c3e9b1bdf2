// Opens the file that the command writes a report to, on Linux and macOS.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "tool/console/files.hpp"

namespace cuprobe {
namespace {

bool is_open_as(int descriptor, const std::string& path) {
  struct stat open {};
  struct stat named {};
  return ::fstat(descriptor, &open) == 0 && ::stat(path.c_str(), &named) == 0 &&
         open.st_dev == named.st_dev && open.st_ino == named.st_ino;
}

}  // namespace

std::FILE* open_report_file(const std::string& path) {
  // Appending, since /dev/stdout may be a file to which a child process writes too.
  const bool is_stream = is_open_as(STDOUT_FILENO, path) || is_open_as(STDERR_FILENO, path);
  const int emptying = is_stream ? 0 : O_TRUNC;
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | emptying | O_APPEND | O_CLOEXEC, 0666);
  return file >= 0 ? ::fdopen(file, "a") : nullptr;
}

}  // namespace cuprobe
