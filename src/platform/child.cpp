// The host forks a monitor, and the monitor forks the worker. A worker stuck in the driver can be
// unkillable, and the host may ignore or handle SIGCHLD. The monitor never touches the driver and
// owns its signals, so it always learns how the worker ended and can always be reaped at once.
#include "platform/child.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <thread>

#include <cuprobe/text.hpp>

#include "platform/files.hpp"
#include "support/log.hpp"

namespace cuprobe {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using End = ChildOutcome::End;

// Each line on a pipe starts with one of these.
constexpr char kReady = 'R';
constexpr char kLog = 'L';
constexpr char kData = 'D';
constexpr char kFinished = 'F';
constexpr char kEnded = 'E';  // The monitor's last line: an End, and its detail.

/// In both children, the pipe towards the host, and the only descriptor above stderr.
constexpr int kPipe = 3;
constexpr milliseconds kWatchEvery{100};
constexpr milliseconds kKillGrace{100};
constexpr milliseconds kExitGrace{2000};

void write_up(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::write(kPipe, bytes.data(), bytes.size()));
    if (sent < 0) ::_exit(1);
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

void send(char tag, std::string_view text = "") { write_up(cat(tag, text, '\n')); }

/// Whether a process waits for a lock that no thread is left to release. That is the fate of a
/// child that needs one which another of the host's threads held at the fork.
bool is_deadlocked(pid_t child) {
  const std::string folder = cat("/proc/", child);
  std::istringstream call(read_text_file(folder + "/syscall").value_or(""));
  long number = -1;
  std::array<unsigned long, 4> arguments{};  // The word, the operation, a value and a timeout.
  call >> number >> std::hex;
  for (unsigned long& argument : arguments) call >> argument;
  return call && number == SYS_futex && (arguments[1] & FUTEX_PRIVATE_FLAG) != 0 &&
         arguments[3] == 0 && list_folder(folder + "/task").size() == 1;
}

enum class Wait { line, closed, late, deadlocked };

/// Reads until a whole line with `tag` has come, and keeps an eye on `watched` unless that is 0.
/// The end of a pipe alone would not do: another thread's fork may hold it open.
Wait read_until(char tag, int fd, Clock::time_point deadline, pid_t watched, std::string& text) {
  std::array<char, 4096> chunk{};
  for (std::size_t line = 0;;) {
    for (auto end = text.find('\n', line); end != std::string::npos; end = text.find('\n', line)) {
      if (text[line] == tag) return Wait::line;
      line = end + 1;
    }
    const auto left = std::chrono::ceil<milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) return Wait::late;
    pollfd waiting{fd, POLLIN, 0};
    if (::poll(&waiting, 1, static_cast<int>(std::min<long>(left, kWatchEvery.count()))) <= 0) {
      // Twice, because a thread that was about to wake it may have ended between the two reads.
      if (watched != 0 && is_deadlocked(watched) && is_deadlocked(watched)) return Wait::deadlocked;
      continue;
    }
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, chunk.data(), chunk.size()));
    if (got <= 0) return Wait::closed;
    text.append(chunk.data(), static_cast<std::size_t>(got));
  }
}

void keep_only(int pipe) {
  ::dup2(pipe, kPipe);
  ::fcntl(kPipe, F_SETFD, FD_CLOEXEC);
  const int null = ::open("/dev/null", O_RDWR);
  for (int fd = 0; fd < kPipe; ++fd) {
    if (::dup2(null, fd) < 0) ::close(fd);
  }
#ifdef SYS_close_range
  if (::syscall(SYS_close_range, kPipe + 1, ~0U, 0) == 0) return;
#endif
  const auto open_descriptors = list_folder("/proc/self/fd");
  for (const std::string& name : open_descriptors) {
    if (const int fd = parse_number(name).value_or(0); fd > kPipe) ::close(fd);
  }
  const long limit = open_descriptors.empty() ? std::min(::sysconf(_SC_OPEN_MAX), 1L << 20) : 0;
  for (int fd = kPipe + 1; fd < limit; ++fd) ::close(fd);
}

void forget_the_hosts_signals() {
  for (int number = 1; number < NSIG; ++number) (void)std::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const rlimit no_core_file{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_file);
}

[[noreturn]] void be_worker(const std::function<void()>& work) {
  // Another thread may have held a lock of the loader or of atexit at the fork. Taking each one
  // before reporting ready tells that bad luck, which is retried, from a driver that hangs.
  ::dl_iterate_phdr([](dl_phdr_info*, std::size_t, void*) { return 1; }, nullptr);
  ::dlopen(nullptr, RTLD_NOW);
  (void)std::atexit([] { ::_exit(1); });  // Runs before the host's, should the driver call exit.
  log::divert([](LogLevel level, const std::string& message) {
    send(kLog, cat(static_cast<int>(level), printable(message)));
  });
  send(kReady);
  try {
    work();
    send(kFinished);
  } catch (...) {  // It must not unwind into the host's code.
    ::_exit(1);
  }
  ::_exit(0);
}

std::optional<int> reap(pid_t child, Clock::time_point deadline) {
  for (int status = 0;; std::this_thread::sleep_for(std::chrono::microseconds(100))) {
    if (::waitpid(child, &status, WNOHANG) == child) return status;
    if (Clock::now() >= deadline) return std::nullopt;
  }
}

[[noreturn]] void end_monitor(End end, const std::string& detail) {
  send(kEnded, cat(static_cast<int>(end), detail));
  ::_exit(0);
}

[[noreturn]] void be_monitor(const std::function<void()>& work, Clock::time_point ready_by,
                             Clock::time_point deadline, bool watch) {
  std::array<int, 2> ends{};
  const pid_t worker = ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (worker < 0) end_monitor(End::not_started, system_message(errno));
  if (worker == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    keep_only(ends[1]);
    be_worker(work);
  }
  ::close(ends[1]);
  std::string text;
  const pid_t watched = watch ? worker : 0;
  Wait wait = read_until(kReady, ends[0], std::min(ready_by, deadline), watched, text);
  bool ready = wait == Wait::line;
  if (ready) wait = read_until(kFinished, ends[0], deadline, watched, text);
  ready = ready && wait != Wait::deadlocked;
  const auto status = reap(worker, std::min(deadline, Clock::now() + kExitGrace * int{ready}));
  if (!status) {
    ::kill(worker, SIGKILL);
    reap(worker, Clock::now() + kKillGrace);
  }
  write_up(std::string_view(text).substr(0, text.rfind('\n') + 1));
  if (wait == Wait::line) end_monitor(End::finished, "");
  if (!ready) end_monitor(End::not_started, "the child process did not start");
  if (!status) end_monitor(End::timed_out, "");
  end_monitor(End::crashed, WIFSIGNALED(*status) ? cat("signal ", WTERMSIG(*status))
                                                 : cat("exit status ", WEXITSTATUS(*status)));
}

ChildOutcome decode(std::string_view text) {
  ChildOutcome outcome{End::crashed, "the child process was killed", {}};
  for (const std::string_view line : split(text, '\n')) {
    if (line.size() < 2) continue;
    const int digit = line[1] - '0';
    if (line[0] == kData) outcome.lines.emplace_back(line.substr(1));
    if (line[0] == kLog) log::at(static_cast<LogLevel>(digit), line.substr(2));
    if (line[0] != kEnded) continue;
    outcome.end = static_cast<End>(digit);
    outcome.detail = line.substr(2);
  }
  return outcome;
}

ChildOutcome attempt(const std::function<void()>& work, milliseconds patience,
                     Clock::time_point deadline, bool watch) {
  std::unique_lock gate(fork_gate(), std::chrono::system_clock::now() + (deadline - Clock::now()));
  if (!gate) return {End::timed_out, "", {}};
  std::array<int, 2> ends{-1, -1};
  const pid_t monitor = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  const int error = errno;
  gate.unlock();
  if (monitor == 0) {
    try {
      forget_the_hosts_signals();
      keep_only(ends[1]);
      be_monitor(work, Clock::now() + patience, deadline, watch);
    } catch (...) {
      ::_exit(1);
    }
  }
  const Descriptor from_monitor(ends[0]);
  Descriptor(ends[1]).reset();
  if (monitor < 0) return {End::not_started, system_message(error), {}};

  std::string text;
  const Wait wait =
      read_until(kEnded, ends[0], deadline + 5 * kKillGrace, watch ? monitor : 0, text);
  if (wait >= Wait::late) ::kill(monitor, SIGKILL);
  // Fails harmlessly where the host ignores SIGCHLD or has reaped the monitor itself.
  TEMP_FAILURE_RETRY(::waitpid(monitor, nullptr, 0));
  if (wait == Wait::deadlocked) return {End::not_started, "", {}};
  return wait == Wait::late ? ChildOutcome{End::timed_out, "", {}} : decode(text);
}

}  // namespace

ChildOutcome run_in_child(const std::function<void()>& work, milliseconds timeout) {
  const auto deadline = Clock::now() + std::clamp<milliseconds>(timeout, {}, kLongestTimeout);
  constexpr int kAttempts = 8;
  ChildOutcome outcome;
  for (int i = 0; i < kAttempts && outcome.end == End::not_started; ++i) {
    if (Clock::now() >= deadline) return {End::timed_out, "", {}};
    // A deadlock that comes every time is the driver's own, so the last one runs into the deadline.
    outcome = attempt(work, milliseconds(250 << i), deadline, i + 1 < kAttempts);
  }
  return outcome;
}

void send_to_parent(const std::string& line) { send(kData, line); }

void set_child_variable(const char* name, const char* value) {
  if (value != nullptr) {
    ::setenv(name, value, 1);
  } else {
    ::unsetenv(name);
  }
}

std::recursive_timed_mutex& fork_gate() {
  static std::recursive_timed_mutex gate;
  return gate;
}

}  // namespace cuprobe
