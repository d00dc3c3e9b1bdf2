// Runs a command and prints its peak resident KiB on stderr. A child starts with its parent's peak,
// so Python cannot measure one that is smaller than itself.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

int main(int /*argc*/, char** argv) {
  if (fork() == 0) _exit(execvp(argv[1], argv + 1));
  rusage usage{};
  wait3(nullptr, 0, &usage);
  std::fprintf(stderr, "%ld\n", usage.ru_maxrss);
}
