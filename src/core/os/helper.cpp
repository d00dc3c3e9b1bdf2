// The helper's side of child.hpp on Linux.
//
// The child is two processes: a worker that holds the driver, and a monitor that waits for it. A
// worker stuck in the driver can be unkillable, and a host that handles SIGCHLD would take its exit
// status. The monitor never touches the driver, so it can always report and always be reaped.
//
// This is also a program of its own, which must need no library but libc.
#include "core/os/helper.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/os/child.hpp"
#include "core/os/posix.hpp"

namespace cuprobe {
namespace {

constexpr int kHost = STDIN_FILENO;

void read_from_host(void* out, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = retry_interrupted(
        [&] { return ::read(kHost, static_cast<char*>(out) + done, size - done); });
    if (got <= 0) ::_exit(0);
    done += static_cast<std::size_t>(got);
  }
}

void send_to_host(const Message& message) {
  const ssize_t sent =
      retry_interrupted([&] { return ::send(kHost, &message, sizeof message, MSG_NOSIGNAL); });
  if (sent != static_cast<ssize_t>(sizeof message)) ::_exit(1);
}

/// Closes the descriptors that the host did not mark close-on-exec. While we held a pipe of the
/// host's open, its reader would not see its end.
void close_inherited_descriptors() {
  DIR* const folder = ::opendir("/proc/self/fd");
  if (folder == nullptr) {
    for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; ++fd) ::close(fd);
    return;
  }
  while (const dirent* entry = ::readdir(folder)) {
    const auto fd = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (fd > STDERR_FILENO && fd != ::dirfd(folder)) ::close(fd);
  }
  ::closedir(folder);
}

/// All other signals stay blocked: one that is sent to a whole service is meant for the host.
void let_faults_kill() {
  sigset_t faults;
  ::sigemptyset(&faults);
  for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
    (void)std::signal(fault, SIG_DFL);
    ::sigaddset(&faults, fault);
  }
  ::sigprocmask(SIG_UNBLOCK, &faults, nullptr);
  const rlimit no_core_file{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_file);
}

void answer_open(const char* name, Message& message) {
  message.address = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
  link_map* map = nullptr;
  const char* text = name;
  if (message.address == nullptr) {
    text = ::dlerror();
  } else if (::dlinfo(message.address, RTLD_DI_LINKMAP, &map) == 0) {
    text = map->l_name;
  }
  (void)std::snprintf(message.text.data(), message.text.size(), "%s", text);
}

[[noreturn]] void be_worker(pid_t monitor) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != monitor) ::_exit(1);
  let_faults_kill();
  Message message;
  char* payload = nullptr;  // Kept until the next one, since a module may refer to its image.
  for (;;) {
    send_to_host(message);
    read_from_host(&message, sizeof message);
    if (message.payload_bytes > 0) {
      std::free(payload);
      payload = static_cast<char*>(std::calloc(message.payload_bytes + 1, 1));
      if (payload == nullptr) ::_exit(1);
      read_from_host(payload, message.payload_bytes);
    }
    const char* const given = message.payload_bytes > 0 ? payload : "";
    if (message.kind == Message::Kind::open) answer_open(given, message);
    if (message.kind == Message::Kind::find) message.address = ::dlsym(message.address, given);
    if (message.kind == Message::Kind::call) message.status = invoke(message, given);
  }
}

[[noreturn]] void be_monitor(pid_t host, pid_t worker) {
  constexpr int kLookEveryMs = 10;
  Message last;
  last.kind = Message::Kind::ended;
  while (::waitpid(worker, &last.status, WNOHANG) == 0) {
    // The socket alone would not show the host's death: one of its forks may hold it open.
    pollfd hang_up{kHost, POLLRDHUP, 0};
    if (::poll(&hang_up, 1, kLookEveryMs) > 0 || ::getppid() != host) {
      ::kill(worker, SIGKILL);
      ::waitpid(worker, &last.status, 0);
      break;
    }
  }
  send_to_host(last);
  ::_exit(0);
}

}  // namespace

void run_helper() {
  const pid_t host = ::getppid();
  const pid_t monitor = ::getpid();
  ::setsid();  // Out of reach of the terminal, and of signals to the host's group.
  ::prctl(PR_SET_NAME, "cuprobe-helper");
  (void)std::signal(SIGCHLD, SIG_DFL);
  close_inherited_descriptors();
  const pid_t worker = ::fork();
  if (worker < 0) ::_exit(1);
  if (worker == 0) be_worker(monitor);
  be_monitor(host, worker);
}

}  // namespace cuprobe
