// Everything at once. Under ThreadSanitizer this is the test of the library's synchronisation.
#include <link.h>
#include <pthread.h>

#include <atomic>
#include <csignal>

#include "helpers/posix/hosts.hpp"

namespace cuprobe::test {
namespace {

/// GCC's sanitizers keep their own locks held in a forked child, which can then hardly do a thing.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr bool kWorkersMayWork = false;
#else
constexpr bool kWorkersMayWork = true;
#endif

constexpr int kCallers = 8;
constexpr int kRounds = 4;

/// Repeats something on a thread of its own, until it is destroyed.
class Disturbance {
 public:
  explicit Disturbance(const std::function<void()>& once)
      : thread_([this, once] {
          while (!done_) {
            once();
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
          }
        }) {}
  ~Disturbance() {
    done_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> done_{false};
  std::thread thread_;
};

bool every_call_is_right(const FakeMachine& in_process, const FakeMachine& in_children) {
  const Machine there = probe_isolated(in_children.options());
  const Result<Binary> code = inspect_file(fixture("programs/bin/many_archs"));
  return is_ready(probe(in_process.options())) && is_ready(there) && code &&
         runs_natively(*code, platform_of(there.devices[0]).value()) &&
         header_line(in_process.options()).rfind("NVIDIA H100", 0) == 0;
}

}  // namespace

TEST_SUITE_BEGIN("driver");

TEST_CASE("threads probe and log among forks, signals and dlopen" * kNeedsExec) {
  const FakeMachine in_process;
  const FakeMachine in_children;
  // The fake's own start-up is synchronised only by the loader, which a sanitizer does not see.
  probe(in_process.options());
  const std::ptrdiff_t descriptors = open_descriptors();

  int lines = 0;  // Not atomic, because the callback's calls must come one at a time.
  const auto count_lines = [&] { set_log_callback([&](LogLevel, std::string_view) { ++lines; }); };
  count_lines();
  struct sigaction interrupt {};  // Without SA_RESTART.
  struct sigaction before {};
  interrupt.sa_handler = [](int) {};
  sigaction(SIGUSR1, &interrupt, &before);

  std::atomic<int> right{0};
  std::atomic<int> finished{0};
  std::atomic<int> failed_workers{0};
  {
    const Disturbance forks([&] {
      const auto work = [&] {
        return !kWorkersMayWork || is_ready(probe_isolated(in_children.options()));
      };
      if (!in_worker(work)) ++failed_workers;
    });
    const Disturbance loads([] {
      if (void* plugin = dlopen(CUPROBE_PLUGIN, RTLD_NOW)) dlclose(plugin);
      dl_iterate_phdr([](dl_phdr_info*, std::size_t, void*) { return 0; }, nullptr);
    });
    const Disturbance replaces_the_callback(count_lines);

    std::vector<std::thread> callers(kCallers);
    for (std::thread& caller : callers) {
      caller = std::thread([&] {
        for (int round = 0; round < kRounds; ++round) {
          if (every_call_is_right(in_process, in_children)) ++right;
        }
        ++finished;
      });
    }
    while (finished < kCallers) {
      for (std::thread& caller : callers) pthread_kill(caller.native_handle(), SIGUSR1);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    for (std::thread& caller : callers) caller.join();
  }
  set_log_callback({});
  sigaction(SIGUSR1, &before, nullptr);

  CHECK(right == kCallers * kRounds);
  CHECK(failed_workers == 0);
  CHECK(lines > 0);
  CHECK(open_descriptors() == descriptors);
  CHECK(has_no_children());
}

TEST_SUITE_END();

}  // namespace cuprobe::test
