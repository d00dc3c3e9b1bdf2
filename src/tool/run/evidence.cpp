// Turns the events of a run into the diagnostics that `check` and `doctor` have too.
#include "tool/run/evidence.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/machine.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "core/driver/libcuda.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/packages.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/manifest.hpp"
#include "tool/inventory/survey.hpp"
#include "tool/rules/cuda_variants.hpp"
#include "tool/rules/libraries.hpp"
#include "tool/rules/loading.hpp"
#include "tool/rules/rules.hpp"
#include "tool/run/driver_faults.hpp"
#include "tool/run/failed_opens.hpp"

namespace cuprobe {
namespace {

/// Each takes a probe of the driver.
constexpr std::size_t kMostProbes = 8;

/// The libtorch of a process that has loaded a build without CUDA, or null.
const std::string* cpu_torch_of(const WatchedProcess& process) {
  const bool has_cuda = loaded_version_of(std::string(kTorchCudaLibrary), process) != nullptr;
  return has_cuda || !process.starts.empty()
             ? nullptr
             : loaded_version_of(std::string(kTorchCpuLibrary), process);
}

/// The files that failed, among the packages that their processes have loaded.
Survey survey_around(const std::vector<FailedOpen>& failures, const Recording& recording) {
  Inventory inventory;
  std::vector<std::string> paths;
  const auto add = [&](const HostFile& file, const WatchedProcess& process) {
    if (find_with(inventory.host_files, &HostFile::location, file.location) != nullptr) return;
    inventory.host_files.push_back(file);
    paths.push_back(file.location.text());
    paths.insert(paths.end(), process.libraries.begin(), process.libraries.end());
  };
  for (const FailedOpen& failed : failures) add(failed.user, *failed.process);
  for (const auto& [id, process] : recording.processes) {
    std::vector<std::string> others(process.runtimes.begin(), process.runtimes.end());
    if (const std::string* torch = cpu_torch_of(process)) others.push_back(*torch);
    for (const std::string& path : recording.loads.empty() ? others : std::vector<std::string>()) {
      HostFile file;
      file.location = Location(path);
      add(file, process);
    }
  }
  inventory.manifests = manifests_above(paths);
  return survey_of(std::move(inventory), {}, Destination::this_machine);
}

/// A folder that has a library which the process did not find.
std::optional<std::string> folder_with(const std::string& name, const WatchedProcess& process,
                                       const Survey& survey) {
  std::vector<std::string> paths = libcuda_in_known_places("");
  for (const Distribution& package : survey.packages) {
    for (const ListedLibrary& library : package.libraries) paths.push_back(library.location.text());
  }
  for (const std::string& loaded : process.libraries) paths.push_back(path_beside(loaded, name));
  for (const Candidate& ours : SystemSearch().candidates(name)) paths.push_back(ours.path);
  paths.push_back("/usr/local/cuda/lib64/" + name);
  const std::string* found = find_first(paths, [&](const std::string& path) {
    return file_name(path) == name && is_absolute(path) && !contains(path, "/stubs/") &&
           is_regular_file(path);
  });
  return found != nullptr ? real_path(folder_of(*found)) : std::nullopt;
}

class Examiner {
 public:
  Examiner(const Recording& recording, int exit_status)
      : recording_(recording), exit_status_(exit_status) {
    const std::vector<FailedOpen> failures = failed_opens_in(recording);
    evidence_.survey = survey_around(failures, recording);
    for (const FailedOpen& failed : failures) {
      add(diagnose(failed), {failed.process->program, failed.error}, failed.when);
    }
    for (const auto& [id, process] : recording.processes) examine(process);
  }

  RunEvidence finish() && {
    for (auto& [place, diagnostic] : ordered_) {
      evidence_.diagnostics.push_back(std::move(diagnostic));
    }
    return std::move(evidence_);
  }

 private:
  const SurveyedFile& file_at(const Location& location) const {
    return *find_with(evidence_.survey.files, &SurveyedFile::location, location);
  }

  /// Many processes may fail alike.
  bool is_worth_a_probe(const std::string& what) {
    return probed_.size() < kMostProbes && probed_.insert(what).second;
  }

  void add(Diagnostics found, Observation observed, std::uint32_t when) {
    observed.went_on = when < recording_.last_success;
    for (Diagnostic& each : found) {
      if (observed.went_on) {
        each.severity = each.severity == Severity::error ? Severity::warning : Severity::note;
      }
      each.observed = observed;
      if (!joins_earlier(each)) {
        ordered_.emplace(std::pair(each.severity, -std::int64_t{when}), std::move(each));
      }
    }
  }

  /// What one file lacks is told together, and a fault of the machine once.
  bool joins_earlier(const Diagnostic& diagnostic) {
    for (auto& [place, earlier] : ordered_) {
      if (earlier.id != diagnostic.id || earlier.severity != diagnostic.severity) continue;
      if (diagnostic.is_any_of<MachineFault, CpuOnlyBuild, DeviceNumberPastMask>()) return true;
      auto* known = earlier.problem.as<LibraryMissing>();
      const auto* more = diagnostic.as<LibraryMissing>();
      if (known == nullptr || more == nullptr || known->needs[0].user != more->needs[0].user) {
        continue;
      }
      known->needs.push_back(more->needs[0]);
      known->cuda_major = cuda_major_asked_by(known->needs);
      return true;
    }
    return false;
  }

  /// The name of cuDNN, for one, does not say which CUDA it is for, and its neighbours' names do.
  int cuda_major_asked_by(const std::vector<UnmetNeed>& needs) const {
    for (const UnmetNeed& unmet : needs) {
      if (const auto major = cuda_major_of(unmet.need->name)) return *major;
    }
    return cuda_major_for(*needs[0].user, *needs[0].need, evidence_.survey);
  }

  void examine(const WatchedProcess& process) {
    const Observation observed{process.program};
    for (const DriverStart& start : process.starts) {
      if (start.result != 0 &&
          is_worth_a_probe(cat(start.result.value_or(-1), start.libcuda, join(start.variables)))) {
        add(diagnose_start(start, process, exit_status_), observed, start.when);
      }
    }
    for (const UnknownDevice& device : process.unknown_devices) {
      // Some programs count the GPUs by asking until one is not there.
      const auto mask = lookup_in(device.variables)("CUDA_VISIBLE_DEVICES");
      if (!mask || exit_status_ == 0 || device.when < recording_.last_success) continue;
      add({{FindingId::device_number_past_mask, Severity::error,
            DeviceNumberPastMask{device.number, *mask}}},
          observed, device.when);
    }
    if (!recording_.loads.empty()) return;
    if (const std::string* torch = cpu_torch_of(process)) {
      const SurveyedFile& file = file_at(Location(*torch));
      add({{FindingId::cpu_only_build, Severity::error, CpuOnlyBuild{find_cpu_build(kTorchWheel)},
            file.owner}},
          observed, 0);
    }
    if (!any(process.libraries, is_libcuda) ||
        !is_worth_a_probe(join(process.runtimes) + process.library_path)) {
      return;
    }
    Diagnostics found = diagnose_runtime(process);
    for (Diagnostic& each : found) {
      if (const auto* old = each.as<DriverOlderThanRuntime>()) {
        each.package = file_at(Location(old->runtime)).owner;
      }
    }
    add(std::move(found), observed, recording_.last_success);
  }

  UnmetNeed need_of(const SurveyedFile& user, const std::string& name, bool is_opened_by_name) {
    const Need* linked = find_with(user.needs, &Need::name, name);
    return {&user, linked != nullptr
                       ? linked
                       : &evidence_.needs.emplace_back(Need{name, is_opened_by_name})};
  }

  /// Where the file links the library, the survey knows which copy it gets.
  UnmetNeed need_of(const SurveyedFile& user, const NvidiaLibrary& library) {
    const Need* linked = find_first(
        user.needs, [&](const Need& need) { return need.library()->product == library.product; });
    return linked != nullptr
               ? UnmetNeed{&user, linked}
               : need_of(user, cat("lib", split(library.stems, ' ')[0], ".so"), false);
  }

  Diagnostics diagnose(const FailedOpen& failed) {
    const Survey& survey = evidence_.survey;
    const std::string name(file_name(failed.culprit));
    const auto folder =
        failed.is_absent ? folder_with(name, *failed.process, survey) : std::nullopt;
    if (is_libcuda(name) && !(failed.is_absent && folder_with(kLibcuda, *failed.process, survey))) {
      Driver driver;
      driver.reason = failed.error;
      driver.state = failed.is_absent ? DriverState::not_installed : DriverState::unloadable;
      if (!failed.is_absent) driver.path = failed.culprit;
      return diagnose_driver(driver, *failed.process);
    }
    const SurveyedFile& user = file_at(failed.user.location);
    // CuPy imports its binding to cuTENSOR at every start, and does without.
    const bool is_certain =
        failed.is_certain && !(failed.is_absent && find_cuda_library(name) != nullptr &&
                               is_optional_need(user, Need{name}));
    const auto found = [&](FindingId id, Problem problem) {
      return Diagnostics{
          {id, is_certain ? Severity::error : Severity::warning, std::move(problem), user.owner}};
    };
    if (is_torch_symbol(failed.symbol)) {
      BuiltForOtherFramework problem{BuiltForOtherFramework::Sign::lacks_symbol,
                                     survey.in(user.environment, kTorchNames),
                                     {&user},
                                     failed.symbol};
      if (problem.framework != nullptr) {
        problem.pin = pin_on_other_torch(user.owner, *problem.framework);
      }
      return found(FindingId::built_for_other_framework, problem);
    }
    if (const NvidiaLibrary* library = library_of_symbol(failed.symbol)) {
      return found(
          FindingId::library_mismatch,
          LibraryMismatch{
              LibraryMismatch::Kind::lacks_symbols, {need_of(user, *library)}, {failed.symbol}});
    }
    if (!failed.is_absent) {
      return found(FindingId::library_unloadable, LibraryUnloadable{&user, failed.symbol});
    }
    const UnmetNeed unmet = need_of(
        user, name, failed.culprit == failed.name && failed.caller != failed.process->program);
    if (folder) {
      return found(FindingId::library_out_of_reach, LibraryOutOfReach{{unmet}, {*folder}});
    }
    LibraryMissing problem{{unmet}, cuda_major_asked_by({unmet})};
    problem.framework = torch_for_other_cuda(problem.needs, survey);
    if (const std::string* other = loaded_version_of(name, *failed.process)) {
      problem.loaded_major = cuda_major_of(*other);
    }
    return found(FindingId::library_missing, problem);
  }

  const Recording& recording_;
  int exit_status_;
  RunEvidence evidence_;
  std::multimap<std::pair<Severity, std::int64_t>, Diagnostic> ordered_;
  std::set<std::string> probed_;
};

}  // namespace

RunEvidence evidence_in(const Recording& recording, int exit_status) {
  return Examiner(recording, exit_status).finish();
}

}  // namespace cuprobe
