// Starts the helper on Linux, and talks to it within a deadline.
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/failure.hpp"
#include "core/base/log.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/child.hpp"
#include "core/os/files.hpp"
#include "core/os/helper.hpp"
#include "core/os/posix.hpp"

namespace cuprobe {
namespace {

/// This process's environment with some changes, in the form that `execve` takes.
class ChildEnvironment {
 public:
  explicit ChildEnvironment(const std::vector<Setting>& settings) {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      entries_.emplace_back(*entry);
    }
    restore_library_path();
    for (const Setting& setting : settings) {
      remove(setting.name);
      if (setting.value != nullptr) entries_.push_back(cat(setting.name, '=', setting.value));
    }
    for (std::string& entry : entries_) pointers_.push_back(entry.data());
    pointers_.push_back(nullptr);
  }

  char** get() { return pointers_.data(); }

 private:
  void remove(const char* name) {
    const std::string prefix = cat(name, '=');
    remove_where(entries_, [&](const std::string& entry) { return starts_with(entry, prefix); });
  }

  /// The host's loader read LD_LIBRARY_PATH once, at the start, and the child's must agree with it.
  void restore_library_path() {
    if (is_privileged()) return;  // There the loader ignored it.
    const std::string at_start = read_text_file("/proc/self/environ").value_or("");
    const std::vector<std::string_view> entries = split(at_start, '\0');
    // A program that sets its own title writes over them.
    if (entries.empty() || !contains(entries.front(), "=") || contains(at_start, {"\0\0", 2})) {
      return;
    }
    remove("LD_LIBRARY_PATH");
    for (const std::string_view entry : entries) {
      if (starts_with(entry, "LD_LIBRARY_PATH=")) entries_.emplace_back(entry);
    }
  }

  std::vector<std::string> entries_;
  std::vector<char*> pointers_;
};

sigset_t all_signals() {
  sigset_t all;
  ::sigfillset(&all);
  return all;
}

#ifndef CUPROBE_TWO_FILES
int create_memory_file(std::size_t size) {
  // Writing past this limit would raise SIGXFSZ in the host.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
    errno = EFBIG;
    return -1;
  }
  constexpr unsigned kCloseOnExec = 0x01;
  constexpr unsigned kExecutable = 0x10;  // Linux 6.3 wants to be told, and older ones refuse it.
  // glibc has a wrapper only from 2.27.
  auto fd = ::syscall(SYS_memfd_create, "cuprobe-helper", kCloseOnExec | kExecutable);
  if (fd < 0 && errno == EINVAL) fd = ::syscall(SYS_memfd_create, "cuprobe-helper", kCloseOnExec);
  return above_standard_streams(static_cast<int>(fd));
}

/// Executes the embedded program from memory. That copies no page table, runs no atfork handler and
/// inherits no lock. Gives the child's id, or -1 with `errno` set.
pid_t spawn_helper(int socket, const std::vector<Setting>& settings) {
  const std::string_view program = helper_program();
  const Descriptor file(create_memory_file(program.size()));
  if (file.get() < 0 || ::write(file.get(), program.data(), program.size()) < 0) return -1;
  const std::string path = cat("/proc/self/fd/", file.get());
  std::string name = "cuprobe-helper";
  const std::array<char*, 2> arguments{name.data(), nullptr};
  ChildEnvironment environment(settings);

  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_adddup2(&streams, socket, STDIN_FILENO);
  ::posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t signals;
  const sigset_t blocked = all_signals();
  ::posix_spawnattr_init(&signals);
  ::posix_spawnattr_setsigmask(&signals, &blocked);
  ::posix_spawnattr_setflags(&signals, POSIX_SPAWN_SETSIGMASK);

  pid_t child = -1;
  const int error =
      ::posix_spawn(&child, path.c_str(), &streams, &signals, arguments.data(), environment.get());
  ::posix_spawnattr_destroy(&signals);
  ::posix_spawn_file_actions_destroy(&streams);
  errno = error;
  return error == 0 ? child : -1;
}
#endif

/// Starts the helper by a fork, for a system that will not execute that program.
pid_t fork_helper(int socket, const std::vector<Setting>& settings) {
  ChildEnvironment environment(settings);
  const sigset_t blocked = all_signals();
  sigset_t before;
  ::pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const pid_t child = ::fork();
  if (child != 0) {
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return child;
  }
  environ = environment.get();
  ::dup2(socket, STDIN_FILENO);
  const int null = ::open("/dev/null", O_WRONLY);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (::dup2(null, stream) < 0) ::close(stream);
  }
  (void)std::atexit([] { ::_exit(1); });  // Runs before the host's, should the driver call exit.
  run_helper();
}

// The host's side of the conversation with helper.cpp. It takes no lock, not even the loader's, and
// it throws nothing, since unwinding may need that lock.

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kPollSlice{100};
/// A healthy driver takes a while to let go of the GPU, which the host may want next.
constexpr milliseconds kLongestExit{2000};
constexpr milliseconds kShortestExit{100};

/// One started helper, and the socket to it.
class Helper final : public Child {
 public:
  using Start = pid_t (*)(int socket, const std::vector<Setting>& settings);

  Helper(Start start, const std::vector<Setting>& settings, milliseconds timeout)
      : time_left_(timeout), is_fork_(start == fork_helper) {
    launch(start, settings);
    if (Message greeting; !loss_ && !receive(greeting) && loss_->kind == Loss::Kind::crashed) {
      loss_ = {Loss::Kind::not_started, "it ended before its first answer"};
    }
  }

  ~Helper() override {
    if (monitor_ < 0) return;
    ::shutdown(socket_.get(), SHUT_WR);
    time_left_ = std::clamp<Clock::duration>(time_left_, kShortestExit, kLongestExit);
    for (Message late; !has_ended_ && receive(late);) {
    }
    if (!has_ended_) ::kill(monitor_, SIGKILL);
    // Fails harmlessly where the host ignores SIGCHLD, or has reaped the monitor itself.
    retry_interrupted([&] { return ::waitpid(monitor_, nullptr, 0); });
  }

  std::optional<Loss> exchange(Message& message, std::string_view payload) override {
    message.payload_bytes = payload.size();
    if (!loss_ && send({reinterpret_cast<const char*>(&message), sizeof message}) &&
        send(payload)) {
      receive(message);
    }
    if (loss_ && is_fork_ && loss_->kind != Loss::Kind::not_started) {
      loss_->detail += loss_->detail.empty() ? "" : "; ";
      loss_->detail += "in a fork of this program, so its other threads could be the cause";
    }
    return loss_;
  }

  const std::optional<Loss>& loss() const { return loss_; }

 private:
  void launch(Start start, const std::vector<Setting>& settings) {
    std::array<int, 2> ends{-1, -1};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    socket_.reset(above_standard_streams(ends[0]));
    const Descriptor theirs(above_standard_streams(ends[1]));
    if (socket_.get() >= 0 && theirs.get() >= 0) monitor_ = start(theirs.get(), settings);
    if (monitor_ < 0) loss_ = {Loss::Kind::not_started, system_message(errno)};
  }

  /// Only this waiting counts against the timeout, and no more than a slice at a time. So neither a
  /// slow log callback nor a stop with Ctrl-Z makes the driver look slow.
  bool wait_for(short events) {
    while (time_left_ > Clock::duration::zero()) {
      const milliseconds slice = std::min(kPollSlice, std::chrono::ceil<milliseconds>(time_left_));
      pollfd waiting{socket_.get(), events, 0};
      const auto start = Clock::now();
      const int ready = ::poll(&waiting, 1, static_cast<int>(slice.count()));
      time_left_ -= std::min<Clock::duration>(Clock::now() - start, slice);
      if (ready > 0) return true;
    }
    loss_ = {Loss::Kind::timed_out, ""};
    return false;
  }

  /// Where the child is gone this succeeds, so that receive() can learn why.
  bool send(std::string_view bytes) {
    while (!bytes.empty()) {
      if (!wait_for(POLLOUT)) return false;
      const ssize_t sent =
          ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent < 0 && errno != EAGAIN && errno != EINTR) break;
      if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
    }
    return true;
  }

  bool receive(Message& message) {
    auto* const bytes = reinterpret_cast<char*>(&message);
    for (std::size_t done = 0; done < sizeof message;) {
      if (!wait_for(POLLIN)) return false;
      const ssize_t got = ::recv(socket_.get(), bytes + done, sizeof message - done, MSG_DONTWAIT);
      if (got < 0 && (errno == EAGAIN || errno == EINTR)) continue;
      if (got <= 0) return record_end("the child process was killed");
      done += static_cast<std::size_t>(got);
    }
    if (message.kind != Message::Kind::ended) return true;
    const int status = message.status;
    return record_end(WIFSIGNALED(status) ? cat("signal ", WTERMSIG(status))
                                          : cat("exit status ", WEXITSTATUS(status)));
  }

  bool record_end(std::string detail) {
    has_ended_ = true;
    loss_ = {Loss::Kind::crashed, std::move(detail)};
    return false;
  }

  Descriptor socket_;
  pid_t monitor_ = -1;
  Clock::duration time_left_;
  std::optional<Loss> loss_;
  bool is_fork_;
  bool has_ended_ = false;
};

}  // namespace

bool child_is_a_process() { return true; }

std::unique_ptr<Child> start_child(const std::vector<Setting>& settings, milliseconds timeout) {
#ifndef CUPROBE_TWO_FILES  // One compiler line cannot build a second program.
  auto spawned = std::make_unique<Helper>(spawn_helper, settings, timeout);
  const std::optional<Loss>& loss = spawned->loss();
  if (!loss || loss->kind != Loss::Kind::not_started) return spawned;
  log::warning("the probing helper cannot be executed (", loss->detail, "), so this process forks");
#endif
  return std::make_unique<Helper>(fork_helper, settings, timeout);
}

}  // namespace cuprobe
