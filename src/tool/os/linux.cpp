#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "core/os/posix.hpp"
#include "core/seam.hpp"
#include "tool/os/watching.hpp"

namespace cuprobe {
namespace {

void close_from(int first) {
  constexpr int kCloseRange = 436;  // On every processor; older headers lack its name.
  if (::syscall(kCloseRange, first, ~0U, 0) == 0) return;
  constexpr long kMostDescriptors = 4096;
  const long end = std::min(::sysconf(_SC_OPEN_MAX), kMostDescriptors);
  for (int descriptor = first; descriptor < end; ++descriptor) ::close(descriptor);
}

/// A forked process that does a small job beside this one. It has every signal blocked, and no
/// descriptor but a socket to this process, which closes when the SideProcess or this process ends.
class SideProcess {
 public:
  /// `work` gets its end of the socket. It must not allocate, since other threads may hold locks.
  SideProcess(const char* name, const std::function<void(int)>& work) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_ = ::fork();
    if (pid_ == 0) {
      ::prctl(PR_SET_NAME, name);  // So that `killall cuprobe` means the command alone.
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
  SideProcess(const SideProcess&) = delete;
  SideProcess& operator=(const SideProcess&) = delete;
  /// Waits for `work` to return.
  ~SideProcess() {
    if (pid_ < 0) return;
    ::shutdown(socket_.get(), SHUT_RDWR);
    ::kill(pid_, SIGCONT);  // It may have been stopped with our group, and not continued with us.
    retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
  }

  /// Both are -1 where it could not be started.
  int pid() const { return pid_; }
  int socket() const { return socket_.get(); }

 private:
  int pid_ = -1;
  Descriptor socket_;
};

class TemporaryFolder final : public PreloadFolder {
 public:
  TemporaryFolder(std::string path, const std::vector<File>& files) : path_(std::move(path)) {
    for (const File& file : files) files_.push_back(cat(path_, '/', file.name));
    sweeper_.emplace("watch-sweeper", [this](int socket) {
      ::setsid();  // To outlast a SIGKILL of our whole group.
      char nothing = 0;
      retry_interrupted([&] { return ::read(socket, &nothing, 1); });
      remove_all();
    });
  }
  ~TemporaryFolder() override { remove_all(); }

  std::string path_of(const char* name) const override { return cat(path_, '/', name); }

  bool is_locked(const char* name) const override {
    const Descriptor file(::open(path_of(name).c_str(), O_RDWR | O_CLOEXEC));
    return ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  }

  void remove(const char* name) const override { ::unlink(path_of(name).c_str()); }

  void write(const File& file) const {
    const Descriptor out(::open(path_of(file.name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (out.get() < 0) fail(ErrorCode::unavailable, system_message(errno));
    const auto size = static_cast<ssize_t>(file.content.size());
    if (::write(out.get(), file.content.data(), size) != size) {
      fail(ErrorCode::unavailable, "it is full");
    }
  }

 private:
  void remove_all() const {
    for (const std::string& file : files_) ::unlink(file.c_str());
    ::rmdir(path_.c_str());
  }

  std::string path_;
  std::vector<std::string> files_;
  std::optional<SideProcess> sweeper_;
};

std::unique_ptr<PreloadFolder> make_in(const std::string& parent,
                                       const std::vector<PreloadFolder::File>& files) {
  const auto absolute = real_path(parent);
  struct statvfs mount {};
  if (!absolute || ::statvfs(absolute->c_str(), &mount) != 0) {
    fail(ErrorCode::unavailable, system_message(errno));
  }
  if ((mount.f_flag & ST_NOEXEC) != 0) fail(ErrorCode::unavailable, "it is mounted noexec");
  if (absolute->find_first_of(" :$") != std::string::npos) {
    fail(ErrorCode::unavailable, "LD_PRELOAD cannot hold its name");
  }
  std::string path = *absolute + "/cuprobe-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) fail(ErrorCode::unavailable, system_message(errno));
  auto folder = std::make_unique<TemporaryFolder>(path, files);
  for (const PreloadFolder::File& file : files) folder->write(file);
  return folder;
}

}  // namespace

std::unique_ptr<PreloadFolder> make_preload_folder(const std::vector<PreloadFolder::File>& files) {
  std::vector<std::string> parents{"/tmp", "/var/tmp", "/dev/shm"};
  if (const auto chosen = environment_variable("TMPDIR")) parents.insert(parents.begin(), *chosen);
  std::vector<std::string> refusals;
  for (const std::string& parent : parents) {
    auto folder = guarded(parent, [&] { return make_in(parent, files); });
    if (folder) return std::move(*folder);
    refusals.push_back(cat(parent, ": ", folder.error().cause));
  }
  fail(ErrorCode::unavailable, cat("no temporary folder will do (", join(refusals, "; "), ')'));
}

// The command stays in our process group, so the terminal and the shell treat it as they would
// alone. What is left to us are the signals that name our pid, and its stops.

namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

constexpr timespec timespec_of_ms(long count) { return {0, count * 1'000'000}; }

sigset_t only(int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  return set;
}

/// The letter of /proc/PID/stat, or NUL. It does not allocate.
char state_in(const std::string& stat_path) {
  const Descriptor file(::open(stat_path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  if (::read(file.get(), text.data(), text.size() - 1) <= 0) return '\0';
  const std::string_view line(text.data());
  const std::size_t name_end = line.rfind(") ");
  return name_end != std::string_view::npos ? text[name_end + 2] : '\0';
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

/// Another member of our process group. A signal does not say whether it was sent to us or to the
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
    while (::recv(process_.socket(), &answer, 1, MSG_DONTWAIT) == 1) continue;  // Late answers.
    return ask(signal) && is_readable(process_.socket(), kPatienceMs) &&
           ::recv(process_.socket(), &answer, 1, 0) == 1 && answer != 0;
  }

  /// Until the next question, it continues us whenever the command is not stopped.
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
    // `timeout` and Slurm signal one process after another.
    constexpr timespec kSameSending = timespec_of_ms(20);
    char question = 0;
    while (retry_interrupted([&] { return ::read(socket, &question, 1); }) == 1) {
      if (question != kWakeUs) {
        const sigset_t wanted = only(question);
        const char answer = ::sigtimedwait(&wanted, nullptr, &kSameSending) > 0 ? 1 : 0;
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

/// So that the shell sees its job stop.
void stop_with(int signal) {
  const DefaultAction stops(signal);
  const sigset_t set = only(signal);
  (void)::raise(signal);
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

/// SIGCONT discards a pending stop, and the reverse. This member may thus have lost its copy.
bool is_overtaken(int signal) {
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
  if (!woke_us && !has_it && !is_overtaken(signal.si_signo)) ::kill(command, signal.si_signo);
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
    // They may come faster than they can be passed on, so only those that are here now are taken.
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
  if (ending.pid < 0)
    fail(ErrorCode::unavailable, "no process could be started: " + system_message(errno));
  if (ending.pid == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that we cannot pass on.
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

bool is_running(int pid) {
  const char state = state_in(cat("/proc/", pid, "/stat"));
  return state != '\0' && state != 'Z' && state != 'X';
}

bool gains_privileges(const std::string& program) {
  struct stat status {};
  if (::stat(program.c_str(), &status) != 0) return false;
  return (status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
         ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0;
}

}  // namespace cuprobe
