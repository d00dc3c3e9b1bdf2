#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

#include "tool/console/console.hpp"

namespace cuprobe {
namespace {

bool is_open_as(int descriptor, const std::string& path) {
  struct stat open {};
  struct stat named {};
  return ::fstat(descriptor, &open) == 0 && ::stat(path.c_str(), &named) == 0 &&
         open.st_dev == named.st_dev && open.st_ino == named.st_ino;
}

}  // namespace

std::vector<std::string> start_console(int argc, char** argv) { return {argv, argv + argc}; }

bool is_ansi_terminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  const bool is_dumb = kind != nullptr && std::string_view(kind) == "dumb";
  return ::isatty(::fileno(stream)) != 0 && !is_dumb;
}

std::FILE* open_report_file(const std::string& path) {
  // Appending, since /dev/stdout may be a file to which a child process writes too.
  const bool is_stream = is_open_as(STDOUT_FILENO, path) || is_open_as(STDERR_FILENO, path);
  const int emptying = is_stream ? 0 : O_TRUNC;
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | emptying | O_APPEND | O_CLOEXEC, 0666);
  return file >= 0 ? ::fdopen(file, "a") : nullptr;
}

void survive_closed_pipes() { (void)std::signal(SIGPIPE, SIG_IGN); }

void survive_late_signals() {
  for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF}) {
    // Unlike SIG_IGN, a handler is not inherited.
    const auto before = std::signal(signal, [](int) {});
    if (before != SIG_DFL) (void)std::signal(signal, before);
  }
}

}  // namespace cuprobe
