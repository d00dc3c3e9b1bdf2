// What a host does around the library, on Linux.
#pragma once

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <functional>
#include <thread>

#include "helpers/check.hpp"

namespace cuprobe::test {

/// A library that tests/core/meson.build makes.
inline std::string test_library(const std::string& name) {
  return CUPROBE_FAKE_DRIVERS "/../core/lib" + name + ".so";
}

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// Also false for a zombie.
inline bool has_no_children() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;
}

/// Runs `work` in a forked worker, as a host would, and returns whether it said yes. One that hangs
/// is ended after a minute.
template <class Work>
bool in_worker(Work work) {
  std::fflush(stdout);  // A sanitizer's _exit would write the buffer again.
  const pid_t pid = fork();
  if (pid == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

inline bool is_ready(const Machine& machine) { return machine.driver.state == DriverState::ready; }

/// Under an emulator such as qemu-user the helper cannot be executed, and a fork promises less.
/// The build says so, and doctest then counts these tests as skipped.
#ifdef CUPROBE_IS_EMULATED
inline const doctest::skip kNeedsExec(true);
#else
inline const doctest::skip kNeedsExec(false);
#endif

/// A library whose initialiser runs a function of the test, with the loader's lock held.
class HookedLibrary {
 public:
  explicit HookedLibrary(std::function<void()> hook)
      : hook_(std::move(hook)),
        address_("CUPROBE_TEST_HOOK", std::to_string(reinterpret_cast<std::uintptr_t>(&hook_))),
        path_(folder_.write("hooked.so", read_file(test_library("hooked")))) {}

  bool load() const { return dlopen(path_.c_str(), RTLD_NOW) != nullptr; }

 private:
  std::function<void()> hook_;
  Variable address_;
  Scratch folder_;
  std::string path_;
};

}  // namespace cuprobe::test
