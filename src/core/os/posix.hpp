// What every caller of POSIX's system calls needs as a guest in another program.
#pragma once

#include <cerrno>

namespace cuprobe {

/// Makes a system call again for as long as one of the host's signals interrupts it.
template <class Call>
auto retry_interrupted(Call call) {
  for (;;) {
    const auto result = call();
    if (result != -1 || errno != EINTR) return result;
  }
}

/// Moves a new descriptor off 0, 1 and 2, which a host that has closed them may still write to.
int above_standard_streams(int fd);

}  // namespace cuprobe
