// Tells whether a program gains privileges when it starts, on Linux.
#include <sys/stat.h>
#include <sys/xattr.h>

#include <string>

#include "tool/os/watching.hpp"

namespace cuprobe {

bool gains_privileges(const std::string& program) {
  struct stat status {};
  if (::stat(program.c_str(), &status) != 0) return false;
  return (status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
         ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0;
}

}  // namespace cuprobe
