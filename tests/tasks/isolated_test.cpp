#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>
#include <utility>

#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// Also false for a zombie. A killed child may take a moment to be reaped.
bool has_no_children() {
  for (int tries = 0; tries < 500; ++tries) {
    siginfo_t info{};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

/// Runs `work` in a forked worker, as a host would, and returns whether it said yes.
template <class Work>
bool in_worker(Work work) {
  const pid_t pid = fork();
  if (pid == 0) _exit(work() ? 0 : 1);
  int status = -1;
  waitpid(pid, &status, 0);
  return status == 0;
}

/// Not in every kernel. Under qemu-user, it shows the emulator's calls.
bool can_see_system_calls() {
  long number = -1;
  std::ifstream("/proc/thread-self/syscall") >> number;
  return number == SYS_read;
}

/// The runtimes of GCC's sanitizers do not release their own spin locks in a forked child. A child
/// that meets one can only time out, so under them the probe is repeated.
Machine probe_among_threads(ProbeOptions options) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  for (const int seconds : {3, 3, 6, 12}) {
    options.timeout = std::chrono::seconds(seconds);
    Machine machine = probe_isolated(options);
    if (machine.driver.state != DriverState::timed_out) return machine;
  }
#endif
  options.timeout = std::chrono::minutes(1);
  return probe_isolated(options);
}

void reap_everything(int /*signal*/) {
  const int saved = errno;
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  errno = saved;
}

}  // namespace

TEST_SUITE_BEGIN("isolated");

TEST_CASE("the isolated probe gives the in-process answer, and leaves CUDA to forked workers") {
  const FakeMachine fake({"{}", {"{}", gpu_patch("Tesla T4", {7, 5})}});
  const auto worker_can_use_cuda = [&] {
    return in_worker([&] { return probe(fake.options()).driver.state == DriverState::ready; });
  };
  const Machine isolated = probe_isolated(fake.options());
  CHECK_FALSE(fake.is_initialised());
  CHECK(worker_can_use_cuda());
  CHECK(to_json(isolated) == to_json(probe(fake.options())));
  CHECK_FALSE(worker_can_use_cuda());
}

TEST_CASE("a host that has initialised CUDA is answered in place") {
  const FakeMachine fake;
  probe(fake.options());
  CHECK(probe_isolated(fake.options()).devices.size() == 1);
}

TEST_CASE("a hang and a crash are states, and leave nothing behind") {
  const std::ptrdiff_t descriptors = open_descriptors();
  const FakeMachine hanging({R"({"cuInit": "hang"})"});
  ProbeOptions options = hanging.options();
  options.timeout = std::chrono::milliseconds(300);
  CHECK(probe_isolated(options).driver.state == DriverState::timed_out);

  const FakeMachine crashing({R"({"cuInit": "crash"})"});
  const Driver driver = probe_isolated(crashing.options()).driver;
  CHECK(driver.state == DriverState::crashed);
  CHECK(driver.path == crashing.options().driver_path);

  CHECK(open_descriptors() == descriptors);
  CHECK(has_no_children());
}

TEST_CASE("a driver that calls exit runs none of the host's handlers") {
  static std::string marker;
  const Scratch folder;
  marker = folder.path() + "/ran";
  const FakeMachine fake({R"({"cuInit": "exit"})"});
  CHECK(in_worker([&] {
    std::atexit([] { creat(marker.c_str(), 0600); });
    return probe_isolated(fake.options()).driver.state == DriverState::crashed;
  }));
  CHECK_FALSE(std::filesystem::exists(marker));
}

TEST_CASE("the child holds none of the host's descriptors") {
  const int descriptor = dup2(STDERR_FILENO, 77);
  const FakeMachine fake({R"({"forbidden_descriptor": 77})"});
  CHECK(probe_isolated(fake.options()).driver.state == DriverState::ready);
  CHECK(probe(fake.options()).driver.state == DriverState::init_failed);
  close(descriptor);
}

TEST_CASE("a host may ignore or handle SIGCHLD") {
  const FakeMachine healthy;
  const FakeMachine crashing({R"({"cuInit": "crash"})"});
  for (const auto handler : {SIG_IGN, &reap_everything}) {
    const auto before = std::signal(SIGCHLD, handler);
    CHECK(probe_isolated(healthy.options()).driver.state == DriverState::ready);
    CHECK(probe_isolated(crashing.options()).driver.state == DriverState::crashed);
    std::signal(SIGCHLD, before);
  }
}

TEST_CASE("a host may have closed its standard streams") {
  const FakeMachine fake;
  CHECK(in_worker([&] {
    for (const int descriptor : {0, 1, 2}) close(descriptor);
    return probe_isolated(fake.options()).driver.state == DriverState::ready;
  }));
}

TEST_CASE("a child that inherits a held lock is replaced" *
          doctest::skip(!can_see_system_calls())) {
  const FakeMachine fake;
  std::promise<void> given_up;
  bool first = true;
  // A child's log arrives once that child has ended.
  set_log_callback([&](LogLevel, std::string_view line) {
    if (line.rfind("tried", 0) == 0 && std::exchange(first, false)) given_up.set_value();
  });
  fake.hold_lock(true);
  auto probed = std::async(std::launch::async, probe_among_threads, fake.options());
  given_up.get_future().wait();
  fake.hold_lock(false);
  CHECK(probed.get().driver.state == DriverState::ready);
  set_log_callback({});
}

TEST_CASE("a deadlock that comes every time is a hang") {
  const FakeMachine fake;
  ProbeOptions options = fake.options();
  options.timeout = std::chrono::milliseconds(1500);
  fake.hold_lock(true);
  CHECK(probe_isolated(options).driver.state == DriverState::timed_out);
  fake.hold_lock(false);
  CHECK(has_no_children());
}

TEST_CASE("64 threads probe, scan and log at once") {
  const FakeMachine in_process;
  const FakeMachine in_children;
  std::atomic<int> lines{0};
  std::atomic<int> right{0};
  set_log_callback([&](LogLevel, std::string_view) { ++lines; });
  std::vector<std::thread> threads(64);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const Machine here = probe(in_process.options());
      const Machine there = probe_among_threads(in_children.options());
      const Result<Binary> code = inspect_file(fixture("programs/bin/many_archs"));
      if (here.devices.size() == 1 && there.devices.size() == 1 && code &&
          runs_natively(*code, platform_of(there.devices[0]).value())) {
        ++right;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  set_log_callback({});
  CHECK(right == 64);
  CHECK(lines > 64);
  CHECK(has_no_children());
}

TEST_SUITE_END();

}  // namespace cuprobe::test
