// Applies the machine's doctor to another process, and probes its driver again where that helps.
#include "tool/run/driver_faults.hpp"

#include <algorithm>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/compat/remedy.hpp"
#include "core/doctor/facts.hpp"
#include "core/doctor/findings.hpp"
#include "core/doctor/rules.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/os/watching.hpp"
#include "tool/run/failed_opens.hpp"

namespace cuprobe {
namespace {

Driver driver_that_gave(int result, const std::string& path) {
  Libcuda libcuda;
  if (!path.empty()) libcuda.driver.path = path;
  libcuda.give_up("cuInit", result);
  return libcuda.driver;
}

/// A static runtime is of the toolkit that built the code beside it. 0 where nothing shows it.
int major_of_runtime(const std::string& path) {
  if (stem_of(path) == "libcudart") return cuda_major_of(path).value_or(0);
  const Result<Binary> binary = inspect_file(path);
  return binary ? newest_toolkit(*binary).value_or(CudaVersion{}).major : 0;
}

}  // namespace

Diagnostics diagnose_driver(const Driver& driver, const WatchedProcess& process,
                            const std::vector<std::string>& variables) {
  Diagnostics found;
  for (Finding& finding : diagnose_from(facts_of_process(driver, search_with(process.library_path),
                                                         lookup_in(variables)))
                              .findings) {
    if (finding.severity == Severity::error) found.push_back(diagnostic_of(std::move(finding)));
  }
  return found;
}

Diagnostics diagnose_start(const DriverStart& start, const WatchedProcess& process,
                           int exit_status) {
  if (start.result) {
    return diagnose_driver(driver_that_gave(*start.result, start.libcuda), process,
                           start.variables);
  }
  // A process may also have been stopped while a sound driver was starting.
  Driver driver = probe_isolated({start.libcuda, kSecondWait}).driver;
  if (driver.state != DriverState::crashed && driver.state != DriverState::timed_out) {
    if (!is_status_of_crash(exit_status)) return {};
    driver.state = DriverState::crashed;
    driver.cuda_error.reset();
    driver.reason = "the process died within cuInit";
  }
  return diagnose_driver(driver, process, start.variables);
}

Diagnostics diagnose_runtime(const WatchedProcess& process) {
  const std::string* libcuda = find_first(
      process.libraries, [](const auto& path) { return is_libcuda(path) && is_absolute(path); });
  if (libcuda == nullptr) return {};
  if (process.starts.empty() && examine_libcuda(*libcuda).kind == LibcudaFile::Kind::stub) {
    return diagnose_driver(driver_that_gave(status::STUB_LIBRARY, *libcuda), process);
  }
  std::pair<int, std::string> newest;
  for (const std::string& each : process.runtimes) {
    newest = std::max(newest, {major_of_runtime(each), each});
  }
  const auto& [major, runtime] = newest;
  if (major == 0) return {};
  const Driver driver = probe_isolated({*libcuda}).driver;
  // The runtime turns an older libcuda down before it would learn that this one cannot start.
  if (driver.state != DriverState::ready) {
    return process.starts.empty() ? diagnose_driver(driver, process) : Diagnostics();
  }
  if (!driver.version || major <= driver.version->major) return {};
  return {{FindingId::program_fails, Severity::error,
           DriverOlderThanRuntime{runtime, major, *driver.version}}};
}

}  // namespace cuprobe
