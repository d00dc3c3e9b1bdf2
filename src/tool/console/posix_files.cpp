// Makes the system calls with which the command writes a report to a file, on Linux and macOS.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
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

bool is_standard_stream(const std::string& path) {
  return is_open_as(STDOUT_FILENO, path) || is_open_as(STDERR_FILENO, path);
}

std::FILE* open_for_appending(const std::string& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  return file >= 0 ? ::fdopen(file, "a") : nullptr;
}

bool can_create_file_in(const std::string& folder) {
  std::string path = folder + "/.cuprobe-XXXXXX";
  const int file = ::mkstemp(path.data());
  if (file < 0) return false;
  ::close(file);
  ::unlink(path.c_str());
  return true;
}

bool lock_and_empty(std::FILE* file) {
  // Unlike flock's, this lock holds between the nodes that share a file system. Where that has no
  // locks at all, the report is written without one.
  struct flock whole {};
  whole.l_type = F_WRLCK;
  while (::fcntl(::fileno(file), F_SETLKW, &whole) != 0 && errno == EINTR) continue;
  return ::ftruncate(::fileno(file), 0) == 0;
}

}  // namespace cuprobe
