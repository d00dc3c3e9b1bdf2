// The isolated probe, and the library's locks, in hosts with threads, forks and signals.
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <future>
#include <utility>

#include "helpers/posix/hosts.hpp"

namespace cuprobe::test {
namespace {

ProbeOptions impatient(const FakeMachine& fake) {
  ProbeOptions options = fake.options();
  options.timeout = std::chrono::milliseconds(300);
  return options;
}

/// A thread that stays within some call until this is destroyed. `enter` makes the call, and runs
/// the function that it is given from inside.
class StuckThread {
 public:
  explicit StuckThread(const std::function<void(const std::function<void()>&)>& enter)
      : thread_(enter, [this] {
          entered_.set_value();
          released_.get_future().wait();
        }) {
    entered_.get_future().wait();
  }
  ~StuckThread() {
    released_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> entered_;
  std::promise<void> released_;
  std::thread thread_;
};

void stay_in_dlopen(const std::function<void()>& wait) { HookedLibrary(wait).load(); }

void stay_in_dl_iterate_phdr(std::function<void()> wait) {
  const auto visit = [](dl_phdr_info*, std::size_t, void* function) {
    (*static_cast<std::function<void()>*>(function))();
    return 1;
  };
  dl_iterate_phdr(visit, &wait);
}

void stay_in_log_callback(const std::function<void()>& wait) {
  set_log_callback([&](LogLevel, std::string_view) { wait(); });
  (void)inspect("one line is logged for this");
  set_log_callback({});
}

void reap_everything(int /*signal*/) {
  const int saved = errno;
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  errno = saved;
}

}  // namespace

TEST_SUITE_BEGIN("driver");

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

TEST_CASE("a host that has initialised CUDA is answered too") {
  const FakeMachine fake;
  probe(fake.options());
  CHECK(probe_isolated(fake.options()).devices.size() == 1);
}

TEST_CASE("a hang and a crash are states, and leave nothing behind") {
  const std::ptrdiff_t descriptors = open_descriptors();
  const FakeMachine hanging({R"({"cuInit": "hang"})"});
  CHECK(probe_isolated(impatient(hanging)).driver.state == DriverState::timed_out);

  const FakeMachine crashing({R"({"cuInit": "crash"})"});
  const Driver driver = probe_isolated(crashing.options()).driver;
  CHECK(driver.state == DriverState::crashed);
  CHECK_HAS(driver.reason, "signal 11");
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

TEST_CASE("the answer and the deadline hold whatever lock another thread has" * kNeedsExec) {
  const FakeMachine healthy;
  const FakeMachine hanging({R"({"cuInit": "hang"})"});
  const auto check_both = [&] {
    CHECK(is_ready(probe_isolated(healthy.options())));
    CHECK(probe_isolated(impatient(hanging)).driver.state == DriverState::timed_out);
  };
  healthy.hold_lock(true);
  check_both();
  healthy.hold_lock(false);
  using Enter = std::function<void(const std::function<void()>&)>;
  for (const Enter& enter :
       {Enter(stay_in_dlopen), Enter(stay_in_dl_iterate_phdr), Enter(stay_in_log_callback)}) {
    const StuckThread other(enter);
    check_both();
  }
}

TEST_CASE("the host's atfork handlers do not run" * kNeedsExec) {
  const FakeMachine fake;
  CHECK(in_worker([&] {
    pthread_atfork([] { _exit(1); }, nullptr, nullptr);
    return is_ready(probe_isolated(fake.options()));
  }));
}

TEST_CASE("a signal to the host's process group does not reach the child") {
  const FakeMachine fake;
  CHECK(in_worker([&] {
    setpgid(0, 0);
    std::signal(SIGINT, [](int) {});
    set_log_callback([](LogLevel, std::string_view) { kill(0, SIGINT); });
    return is_ready(probe_isolated(fake.options()));
  }));
}

TEST_CASE("a slow log callback does not use up the driver's time" * kNeedsExec) {
  const FakeMachine fake;
  ProbeOptions options = fake.options();
  options.timeout = std::chrono::seconds(3);
  bool first = true;
  set_log_callback([&](LogLevel, std::string_view) {
    if (std::exchange(first, false)) std::this_thread::sleep_for(options.timeout);
  });
  CHECK(is_ready(probe_isolated(options)));
  set_log_callback({});
}

TEST_CASE("where the helper cannot be executed, the host forks and says so") {
  const FakeMachine healthy;
  const FakeMachine crashing({R"({"cuInit": "crash"})"});
  CHECK(in_worker([&] {
    const rlimit no_files{0, 0};  // Not even one in memory.
    setrlimit(RLIMIT_FSIZE, &no_files);
    const bool works = is_ready(probe_isolated(healthy.options())) && !healthy.is_initialised();
    const bool is_honest =
        probe_isolated(crashing.options()).driver.reason.find("in a fork") != std::string::npos;
    probe(healthy.options());
    return works && is_honest && is_ready(probe_isolated(healthy.options()));
  }));
}

TEST_CASE("a worker that was forked while a thread was in cuInit or in the log goes on") {
  const FakeMachine fake;
  fake.hold_lock(true);
  auto probing = std::async(std::launch::async, [&] { return probe(fake.options()); });
  probing.wait_for(std::chrono::milliseconds(300));
  CHECK(in_worker([&] { return bool(driver_version(fake.options())); }));
  fake.hold_lock(false);
  CHECK(is_ready(probing.get()));

  const StuckThread logging(stay_in_log_callback);
  CHECK(in_worker([&] { return bool(driver_version(fake.options())); }));
}

TEST_CASE("a plug-in's initialiser and a log callback may probe while another thread does") {
  const FakeMachine fake;
  std::future<Machine> other;
  const auto probe_beside_another_thread = [&] {
    if (other.valid()) return;
    other = std::async(std::launch::async, [&] { return probe(fake.options()); });
    other.wait_for(std::chrono::milliseconds(100));
    CHECK(is_ready(probe(fake.options())));
  };
  const HookedLibrary plugin(probe_beside_another_thread);
  REQUIRE(plugin.load());
  CHECK(is_ready(other.get()));

  const auto this_thread = std::this_thread::get_id();
  set_log_callback([&](LogLevel, std::string_view) {
    if (std::this_thread::get_id() == this_thread) probe_beside_another_thread();
  });
  (void)inspect("one line is logged for this");
  CHECK(is_ready(other.get()));
  set_log_callback({});
}

TEST_CASE("contexts are tried in the child alone") {
  const FakeMachine fake({"{}",
                          {R"({"free_memory": 5000000000})", R"({"cuDevicePrimaryCtxRetain": 46})",
                           R"({"cuDevicePrimaryCtxRetain": "crash"})", "{}"}});
  CHECK(probe_isolated(fake.options(), {}).contexts.empty());
  IsolatedOptions more;
  more.try_contexts = true;
  const IsolatedProbe probed = probe_isolated(fake.options(), more);
  CHECK(probed.machine.devices.size() == 4);
  REQUIRE(probed.contexts.size() == 4);
  CHECK(probed.contexts[0].created == true);
  CHECK(probed.contexts[0].free_memory_bytes == 5000000000U);
  CHECK(probed.contexts[1].created == false);
  CHECK(probed.contexts[1].cuda_error == 46);
  CHECK_FALSE(probed.contexts[1].free_memory_bytes);
  CHECK_FALSE(probed.contexts[2].created.has_value());
  CHECK_HAS(probed.contexts[2].reason, "crashed while creating a context");
  CHECK_HAS(probed.contexts[3].reason, "not tried");
  CHECK_FALSE(fake.is_initialised());
  CHECK(fake.contexts_created() == 0);
}

TEST_CASE("the driver's release comes from the name of its file") {
  const FakeMachine fake;
  const std::string link = fake.options().driver_path;
  const std::string file = link.substr(0, link.size() - 1) + "580.178.04";
  std::filesystem::rename(link, file);
  std::filesystem::create_symlink(file, link);
  CHECK(installed_release(probe_isolated(fake.options()).driver) == "580.178.04");
  CHECK_FALSE(installed_release(Driver()));
}

TEST_CASE("a variable in the place of the runtime's function is not called") {
  const FakeMachine fake;
  static void* variable = nullptr;
  ProbeOptions options = fake.options();
  options.runtime = reinterpret_cast<cuprobe_runtime_query>(&variable);
  CHECK_FALSE(probe_isolated(options).devices.at(0).runtime_version);
  CHECK_FALSE(probe(options).devices.at(0).runtime_version);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
