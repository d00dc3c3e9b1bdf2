// Forks a process that does a small job beside this one, on Linux.
#include "tool/os/side_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "core/os/posix.hpp"

namespace cuprobe {
namespace {

void close_from(int first) {
  // close_range has this number on every processor, and older headers lack its name.
  constexpr int kCloseRange = 436;
  if (::syscall(kCloseRange, first, ~0U, 0) == 0) return;
  constexpr long kMostDescriptors = 4096;
  const long end = std::min(::sysconf(_SC_OPEN_MAX), kMostDescriptors);
  for (int descriptor = first; descriptor < end; ++descriptor) ::close(descriptor);
}

}  // namespace

SideProcess::SideProcess(const char* name, const std::function<void(int)>& work) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_ = ::fork();
  if (pid_ == 0) {
    ::prctl(PR_SET_NAME, name);  // `killall cuprobe` must not reach this process.
    ::dup2(ends[1], 0);
    close_from(1);
    work(0);
    ::_exit(0);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  ::close(ends[1]);
  socket_.reset(ends[0]);
  if (pid_ < 0) socket_.reset();
}

SideProcess::~SideProcess() {
  if (pid_ < 0) return;
  ::shutdown(socket_.get(), SHUT_RDWR);
  ::kill(pid_, SIGCONT);  // It may have been stopped with our group, and not continued with us.
  retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

}  // namespace cuprobe
