#include "tasks/isolated.hpp"

#include <cuprobe/json.hpp>

#include "driver/probe.hpp"
#include "platform/child.hpp"
#include "report/one_line.hpp"
#include "support/log.hpp"

namespace cuprobe {
namespace {

using End = ChildOutcome::End;

/// Sends what it knows before `cuInit` too, so that a hang or a crash still names the library.
void probe_and_send(const ProbeOptions& options) {
  Libcuda libcuda = load_libcuda(options.driver_path);
  send_to_parent(to_one_line({libcuda.driver, {}}));
  const int count = initialise(libcuda);
  send_to_parent(to_one_line(read_machine(libcuda, count, options)));
}

Machine machine_from(const ChildOutcome& outcome, const ProbeOptions& options) {
  Machine machine;
  const auto sent = machines_from_json(outcome.lines.empty() ? "" : outcome.lines.back());
  if (sent) machine = sent->front();
  if (sent && outcome.end == End::finished) return machine;

  machine.devices.clear();
  Driver& driver = machine.driver;
  const char* step = sent ? "starting" : "loading";
  if (outcome.end == End::timed_out) {
    driver.state = DriverState::timed_out;
    driver.reason = cat("the driver was still ", step, " after ", options.timeout.count(), " ms");
  } else if (outcome.end == End::crashed) {
    driver.state = DriverState::crashed;
    driver.reason = cat("the driver crashed while ", step, " (", outcome.detail, ')');
  } else {
    driver.state = DriverState::init_failed;
    driver.reason = "no child process could probe the driver: " + outcome.detail;
  }
  log::warning(driver.reason);
  return machine;
}

}  // namespace

Machine probe_isolated_without(const std::vector<const char*>& unset, const ProbeOptions& options) {
  const auto answers_in_place = [&] {
    const bool initialised = is_initialised(options.driver_path);
    if (initialised) log::info("this process has initialised CUDA, so a child could not use it");
    return initialised;
  };
  if (answers_in_place()) return probe(options);
  const auto work = [&] {
    for (const char* name : unset) set_child_variable(name, nullptr);
    probe_and_send(options);
  };
  Machine machine = machine_from(run_in_child(work, options.timeout), options);
  // Another thread may have called cuInit between our look and the fork.
  const bool spoilt = machine.driver.cuda_error == status::NOT_INITIALIZED ||
                      machine.driver.state == DriverState::crashed;
  return spoilt && answers_in_place() ? probe(options) : machine;
}

Machine probe_isolated(const ProbeOptions& options) { return probe_isolated_without({}, options); }

}  // namespace cuprobe
