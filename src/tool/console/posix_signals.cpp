// Decides which signals end the command, on Linux and macOS.
#include <csignal>
#include <initializer_list>

#include "tool/console/signals.hpp"

namespace cuprobe {

void survive_closed_pipes() { (void)std::signal(SIGPIPE, SIG_IGN); }

void survive_late_signals() {
  for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF}) {
    // Unlike SIG_IGN, a handler is not inherited.
    const auto before = std::signal(signal, [](int) {});
    if (before != SIG_DFL) (void)std::signal(signal, before);
  }
}

}  // namespace cuprobe
