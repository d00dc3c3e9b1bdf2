// Decides which signals end the command, on Linux and macOS.
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <initializer_list>

#include "tool/console/signals.hpp"

#if defined(__linux__)
#include <sys/prctl.h>
#endif

namespace cuprobe {

void survive_closed_pipes() { (void)std::signal(SIGPIPE, SIG_IGN); }

void survive_late_signals() {
  for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF}) {
    // Unlike SIG_IGN, a handler is not inherited.
    const auto before = std::signal(signal, [](int) {});
    if (before != SIG_DFL) (void)std::signal(signal, before);
  }
}

void die_of_signal(int signal) {
  (void)std::fflush(nullptr);
  // A core dump of this process could overwrite that of the watched command.
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
#if defined(__linux__)
  ::prctl(PR_SET_DUMPABLE, 0);  // Linux ignores the limit where a program collects the dumps.
#endif
  (void)std::signal(signal, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  (void)std::raise(signal);
}

}  // namespace cuprobe
