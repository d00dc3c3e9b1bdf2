// Runs a command as though it stood in this process's place, on Linux.
//
// The command stays in our process group, so the terminal and the shell treat it as they would
// alone. It is left to us to pass on the signals that name our pid, and to stop when it stops.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "core/os/posix.hpp"
#include "tool/os/process_state.hpp"
#include "tool/os/side_process.hpp"
#include "tool/os/watching.hpp"

namespace cuprobe {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

constexpr timespec timespec_of_ms(long count) { return {0, count * 1'000'000}; }

sigset_t set_of(int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  return set;
}

/// Gives a signal its default action for as long as this lives.
class DefaultAction {
 public:
  explicit DefaultAction(int signal) : signal_(signal) {
    const struct sigaction plain {};
    changed_ = ::sigaction(signal, &plain, &before_) == 0;
  }
  DefaultAction(const DefaultAction&) = delete;
  DefaultAction& operator=(const DefaultAction&) = delete;
  ~DefaultAction() { restore(); }

  void restore() const {
    if (changed_) ::sigaction(signal_, &before_, nullptr);
  }

 private:
  int signal_;
  bool changed_ = false;
  struct sigaction before_ {};
};

/// Blocks every signal, so that each can be waited for.
class HeldSignals {
 public:
  HeldSignals() {
    ::sigfillset(&all_);
    ::pthread_sigmask(SIG_SETMASK, &all_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    // What is still pending was meant for the command.
    while (next(timespec_of_ms(0))) continue;
    restore();
  }

  std::optional<siginfo_t> next(timespec patience) const {
    siginfo_t signal;
    if (::sigtimedwait(&all_, &signal, &patience) < 0) return std::nullopt;
    return signal;
  }
  void restore() const {
    child_signal_.restore();
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  DefaultAction child_signal_{SIGCHLD};  ///< While it is ignored, there is no status to wait for.
  sigset_t all_{};
  sigset_t before_{};
};

/// Keeps one more process in our group. A signal does not say whether it was sent to us or to the
/// group, and in the second case the command has it already. This member then has it too.
class GroupMember {
 public:
  explicit GroupMember(int command)
      : us_(::getpid()),
        command_stat_(cat("/proc/", command, "/stat")),
        process_("watch-member", [this](int socket) { serve(socket); }) {}

  int pid() const { return process_.pid(); }

  bool also_got(int signal) const {
    constexpr int kPatienceMs = 2000;
    char answer = 0;
    // Answers that came too late for earlier questions are dropped.
    while (::recv(process_.socket(), &answer, 1, MSG_DONTWAIT) == 1) continue;
    return ask(signal) && is_readable(process_.socket(), kPatienceMs) &&
           ::recv(process_.socket(), &answer, 1, 0) == 1 && answer != 0;
  }

  /// Until the next question, the member sends us SIGCONT whenever the command is not stopped.
  void wake_us_with_command() const { ask(kWakeUs); }

 private:
  static constexpr char kWakeUs = 0;

  static bool is_readable(int socket, int patience_ms) {
    pollfd wanted{socket, POLLIN, 0};
    return retry_interrupted([&] { return ::poll(&wanted, 1, patience_ms); }) != 0;
  }

  bool ask(int question) const {
    const auto byte = static_cast<char>(question);
    return ::send(process_.socket(), &byte, 1, MSG_NOSIGNAL) == 1;
  }

  void serve(int socket) const {
    constexpr int kLookEveryMs = 50;
    // `timeout` and Slurm signal one process after another, so the member's copy may be late.
    constexpr timespec kWaitForOwnCopy = timespec_of_ms(20);
    char question = 0;
    while (retry_interrupted([&] { return ::read(socket, &question, 1); }) == 1) {
      if (question != kWakeUs) {
        const sigset_t wanted = set_of(question);
        const char answer = ::sigtimedwait(&wanted, nullptr, &kWaitForOwnCopy) > 0 ? 1 : 0;
        ::send(socket, &answer, 1, MSG_NOSIGNAL);
        continue;
      }
      while (!is_readable(socket, kLookEveryMs)) {
        const char state = state_in(command_stat_);
        if (state != 'T' && state != '\0') ::kill(us_, SIGCONT);
      }
    }
  }

  int us_;
  std::string command_stat_;
  SideProcess process_;
};

/// Stops this process as the command was stopped, so that the shell sees its job stop.
void stop_with(int signal) {
  const DefaultAction stops(signal);
  const sigset_t set = set_of(signal);
  (void)::raise(signal);
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

/// Tells whether a later signal has undone this one. SIGCONT discards a pending stop, and a stop
/// discards a pending SIGCONT, so the group's member may have lost its copy.
bool is_undone(int signal) {
  constexpr int kStops[] = {SIGTSTP, SIGTTIN, SIGTTOU};
  sigset_t pending;
  ::sigpending(&pending);
  const auto is_pending = [&](int other) { return ::sigismember(&pending, other) == 1; };
  if (signal == SIGCONT) return any(kStops, is_pending);
  return includes(kStops, signal) && is_pending(SIGCONT);
}

void pass_on(const siginfo_t& signal, int command, const GroupMember& member) {
  if (signal.si_signo == SIGCHLD) return;
  const bool went_to_group = member.also_got(signal.si_signo);
  const bool woke_us = signal.si_signo == SIGCONT && signal.si_pid == member.pid();
  const bool has_it = went_to_group && ::getpgid(command) == ::getpgrp();
  if (!woke_us && !has_it && !is_undone(signal.si_signo)) ::kill(command, signal.si_signo);
}

/// Returns the status of waitpid.
int wait_for(int command, const HeldSignals& signals) {
  // In a host with other threads, one of those may take the SIGCHLD.
  constexpr timespec kLookAgain = timespec_of_ms(250);
  const GroupMember member(command);
  for (;;) {
    int status = 0;
    const int changed = ::waitpid(command, &status, WNOHANG | WUNTRACED);
    if (changed < 0) fail(ErrorCode::unavailable, "the command's exit status was taken by another");
    if (changed > 0 && !WIFSTOPPED(status)) return status;
    if (changed > 0) {
      member.wake_us_with_command();
      stop_with(WSTOPSIG(status));
    }
    // Signals may come faster than they can be passed on, so each turn takes a bounded number.
    std::vector<siginfo_t> pending;
    for (auto signal = signals.next(kLookAgain); signal; signal = signals.next(timespec_of_ms(0))) {
      pending.push_back(*signal);
      if (pending.size() == NSIG) break;
    }
    for (const siginfo_t& signal : pending) pass_on(signal, command, member);
  }
}

std::vector<std::string> environment_with(const std::string& preload) {
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (preload.empty() || !starts_with(*entry, "LD_PRELOAD=")) entries.emplace_back(*entry);
  }
  if (preload.empty()) return entries;
  const std::string others = environment_variable("LD_PRELOAD").value_or("");
  entries.push_back(cat("LD_PRELOAD=", preload, others.empty() ? "" : ":", others));
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Ending run_in_foreground(const std::vector<std::string>& command, const std::string& preload) {
  const std::vector<std::string> environment = environment_with(preload);
  const std::vector<char*> entries = pointers_to(environment);
  const std::vector<char*> words = pointers_to(command);
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) fail(ErrorCode::unavailable, system_message(errno));
  const Descriptor errors_in(ends[0]);
  Descriptor errors_out(ends[1]);

  const HeldSignals signals;
  const int us = ::getpid();
  Ending ending;
  ending.pid = ::fork();
  if (ending.pid < 0) {
    fail(ErrorCode::unavailable, "no process could be started: " + system_message(errno));
  }
  if (ending.pid == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // We cannot pass SIGKILL on, so the kernel must.
    signals.restore();
    if (::getppid() == us) ::execvpe(words[0], words.data(), entries.data());
    const int error = errno;
    [[maybe_unused]] const auto sent = ::write(errors_out.get(), &error, sizeof error);
    ::_exit(error == ENOENT ? kNotFound : kNotExecutable);
  }
  errors_out.reset();
  const int status = wait_for(ending.pid, signals);
  if (WIFSIGNALED(status)) ending.signal = WTERMSIG(status);
  ending.status = ending.signal ? kSignalBase + *ending.signal : WEXITSTATUS(status);
  if (int error = 0; ::read(errors_in.get(), &error, sizeof error) == sizeof error) {
    ending.start_error = system_message(error);
  }
  return ending;
}

bool is_status_of_crash(int exit_status) {
  constexpr int kFirstSignalStatus = 128;
  return includes(std::array{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE},
                  exit_status - kFirstSignalStatus);
}

}  // namespace cuprobe
