#include "tool/rules/findings.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {
namespace {

using Causes = std::vector<DetailedFinding>;

/// Each takes a probe of the driver, or a look at a whole environment.
constexpr std::size_t kMostExplained = 16;

bool is_libcuda(std::string_view path) { return stem_of(path) == "libcuda"; }

bool is_for_gpus(std::string_view path) {
  const std::string_view name = file_name(path);
  return find_cuda_library(name) != nullptr || is_libcuda(name) || is_torch_library(name) ||
         starts_with(name, "libtensorflow") || starts_with(name, "libonnxruntime");
}

/// CuPy, for one, asks for cuTENSOR at every start, and does without.
bool is_often_tried(std::string_view name) {
  const NvidiaLibrary* library = find_cuda_library(name);
  return library != nullptr && library->product != "cuDNN" &&
         (library->release == NvidiaLibrary::Release::add_on ||
          library->use > LibraryUse::essential);
}

/// The same for each version of a library, and for each build of a plug-in within one folder.
std::string family_of(std::string_view path, bool with_folder) {
  if (find_nvidia_library(path) != nullptr) return std::string(stem_of(path));
  std::string family = with_folder ? real_path(folder_of(path)).value_or("") : "";
  for (const char c : file_name(path)) family.append(is_digit(c) || c == '.' ? 0 : 1, c);
  return family;
}

bool is_path_of_file(const std::string& name) {
  return contains(name, "/") && is_regular_file(name);
}

const std::string* loaded_version_of(const std::string& name, const WatchedProcess& process) {
  const bool is_file = is_path_of_file(name);
  const std::string family = family_of(name, is_file);
  const auto is_kin = [&](const std::string& other) { return family_of(other, is_file) == family; };
  return find_first(process.libraries, is_kin);
}

/// A dlopen that failed, taken apart.
struct FailedOpen : Opening {
  explicit FailedOpen(const Opening& opening) : Opening(opening), culprit(file_at_fault(error)) {
    constexpr std::string_view kUndefined = "undefined symbol: ";
    const std::size_t at = error.find(kUndefined);
    if (at != std::string::npos) symbol = split(error.c_str() + at + kUndefined.size(), ',')[0];
    is_absent = symbol.empty() && !is_path_of_file(culprit);
    user = is_path_of_file(name) ? name : caller;
    if (!symbol.empty()) user = culprit;
    if (user != caller) host = read_host_file(user).value_or(host);
  }

  /// CUDA or a framework is itself what is wrong, and not, say, a codec that a plug-in links.
  bool is_certain() const {
    if (is_often_tried(name)) return false;
    return is_for_gpus(name) || is_for_gpus(culprit) || is_torch_symbol(symbol) ||
           library_of_symbol(symbol) != nullptr;
  }
  bool concerns_gpus() const {
    // The driver does without its other libraries, or gives an error of its own.
    if (is_driver_library(caller) || (is_driver_library(name) && !is_libcuda(name))) return false;
    return is_certain() || is_for_gpus(name) || contains(file_name(name), "cuda") ||
           any(host.linkage.needed, is_for_gpus);
  }

  std::string culprit;  ///< The library that was asked for, or one that it needs.
  std::string symbol;   ///< Where one is undefined.
  bool is_absent = false;
  std::string user;  ///< The file that cannot do its work.
  HostFile host;     ///< The same, where it is not the caller.
};

/// What `check` would read to judge the user, which is taken to link what it lacks.
Survey survey_around(const FailedOpen& failed, const WatchedProcess& process) {
  Words paths(process.libraries.begin(), process.libraries.end());
  paths.push_back(failed.user);
  Inventory inventory;
  inventory.manifests = manifests_above(paths);
  HostFile& user = inventory.host_files.emplace_back(failed.host);
  user.location = Location(failed.user);
  if (failed.is_absent) user.linkage.needed.emplace_back(file_name(failed.culprit));
  return survey_of(std::move(inventory), {}, true);
}

/// A folder that has a library which the process did not find.
std::optional<std::string> folder_with(const std::string& name, const WatchedProcess& process,
                                       const Survey& survey) {
  Words paths = libcuda_in_known_places("");
  for (const Distribution& package : survey.packages) {
    for (const Location& library : package.libraries) paths.push_back(library.text());
  }
  for (const std::string& loaded : process.libraries) paths.push_back(path_beside(loaded, name));
  for (const Candidate& ours : SystemSearch().candidates(name)) paths.push_back(ours.path);
  paths.push_back("/usr/local/cuda/lib64/" + name);
  const std::string* found = find_first(paths, [&](const std::string& path) {
    return file_name(path) == name && !contains(path, "/stubs/") && is_path_of_file(path);
  });
  return found != nullptr ? real_path(folder_of(*found)) : std::nullopt;
}

DetailedFinding describe(const FailedOpen& failed, const WatchedProcess& process,
                         const Survey& survey) {
  const auto finding = [&](const char* id, const std::string& what, const std::string& fix) {
    return DetailedFinding{{id, failed.is_certain() ? Severity::error : Severity::warning,
                            cat(survey.files[0].owner_title(), what, demangle(failed.symbol), '.'),
                            cat(failed.caller, " asked for ", failed.name, "; ", failed.error),
                            fix}};
  };
  if (is_torch_symbol(failed.symbol)) {
    return finding("built_for_other_framework", " was built for another PyTorch: this one lacks ",
                   "Install a build of it for this PyTorch, or build it from source here.");
  }
  if (const NvidiaLibrary* library = library_of_symbol(failed.symbol)) {
    return finding("library_mismatch", cat(" got a ", library->product, " that lacks "),
                   "Give it the release that it was built with, or a later one.");
  }
  if (!failed.is_absent) {
    return finding("library_unloadable", failed.symbol.empty() ? " cannot be loaded" : " lacks ",
                   "Install it again, in a build for this system and its libraries.");
  }
  const std::string needs = cat(" needs ", failed.culprit, ", which ");
  if (const auto folder = folder_with(failed.culprit, process, survey)) {
    auto found = finding("library_out_of_reach", needs + "is installed where it does not look",
                         cat("Put ", *folder, " on LD_LIBRARY_PATH."));
    found.command = library_path_command({*folder});
    return found;
  }
  return finding("library_missing", needs + "was not found",
                 "Install it where the loader finds it.");
}

/// The errors among `doctor`'s findings.
Causes diagnose(const Driver& driver, const WatchedProcess& process, const Words& variables = {}) {
  const Facts facts =
      facts_of_process(driver, search_with(process.library_path), lookup_in(variables));
  Causes causes;
  for (Finding& finding : diagnose_from(facts).findings) {
    finding.evidence += "; in " + process.program;
    if (finding.severity == Severity::error) causes.push_back({std::move(finding)});
  }
  return causes;
}

Causes explain(const DriverStart& start, const WatchedProcess& process) {
  Libcuda libcuda;
  if (!start.libcuda.empty()) libcuda.driver.path = start.libcuda;
  libcuda.give_up("cuInit", start.result);
  return diagnose(libcuda.driver, process, start.variables);
}

Causes explain(const FailedOpen& failed, const WatchedProcess& process) {
  const Survey survey = survey_around(failed, process);
  if (is_libcuda(failed.culprit) && !(failed.is_absent && folder_with(kLibcuda, process, survey))) {
    Driver driver;
    driver.reason = failed.error;
    driver.state = failed.is_absent ? DriverState::not_installed : DriverState::unloadable;
    if (!failed.is_absent) driver.path = failed.culprit;
    return diagnose(driver, process);
  }
  DetailedFinding found = describe(failed, process, survey);
  for (const Fault& fault : find_faults(survey, {})) {
    if (fault.id != found.id) continue;
    found = {{found.id, found.severity, found.cause, found.evidence, fault.fix},
             fault.command,
             fault.package};
    if (fault.severity == Severity::note) found.severity = Severity::warning;
  }
  // Adding the other CUDA's libraries would only bring the next error.
  const std::string* other = loaded_version_of(failed.culprit, process);
  if (found.id == "library_missing" && other != nullptr && cuda_major_of(*other)) {
    found.fix =
        cat("Install a build for CUDA ", *cuda_major_of(*other), ", which the process has loaded.");
    found.command.reset();
  }
  return {found};
}

/// A static runtime is of the toolkit that built the code beside it. 0 where nothing shows it.
int major_of_runtime(const std::string& path) {
  if (stem_of(path) == "libcudart") return cuda_major_of(path).value_or(0);
  const Result<Binary> binary = inspect_file(path);
  return binary ? newest_toolkit(*binary).value_or(CudaVersion{}).major : 0;
}

/// The runtime gives error 35 for a driver of an earlier major version, and no call of that fails.
Causes explain_old_driver(const WatchedProcess& process) {
  std::pair<int, std::string> newest;
  for (const auto& each : process.runtimes)
    newest = std::max(newest, {major_of_runtime(each), each});
  const auto& [major, runtime] = newest;
  const std::string* libcuda = find_first(
      process.libraries, [](const auto& path) { return is_libcuda(path) && is_absolute(path); });
  if (major == 0 || libcuda == nullptr) return {};
  const Driver driver = probe_isolated({*libcuda}).driver;
  if (driver.state != DriverState::ready || !driver.version || major <= driver.version->major)
    return {};
  Remedy remedy;
  remedy.build = Remedy::Build::older_toolkit;
  remedy.toolkits.last_major = driver.version->major;
  remedy.newer_driver = CudaVersion{major, 0};
  return {
      {{"program_fails", Severity::error,
        cat(file_name(runtime), " is for CUDA ", major, ", and the driver for ", *driver.version,
            '.'),
        cat(runtime, " opened ", *libcuda), fix_sentence(fix_for(Audience::installer, remedy))}}};
}

/// For a process that never called cuInit.
Causes explain_unstarted(const WatchedProcess& process) {
  // The runtime gives up on the stub before it gets that far.
  for (const std::string& path : process.libraries) {
    const bool is_stub = is_libcuda(path) && examine_libcuda(path).kind == LibcudaFile::Kind::stub;
    if (is_stub) return explain(DriverStart{status::STUB_LIBRARY, path}, process);
  }
  const std::string* torch = loaded_version_of("libtorch_cpu.so", process);
  if (torch == nullptr || loaded_version_of("libtorch_cuda.so", process) != nullptr) return {};
  return {
      {{"cpu_only_build", Severity::error, "The PyTorch that was loaded is a build without CUDA.",
        *torch + " came without libtorch_cuda.so",
        "Install a build for CUDA. `cuprobe doctor` in that environment gives the command."}}};
}

}  // namespace

std::vector<DetailedFinding> causes_in(const Recording& recording) {
  std::multimap<std::pair<Severity, std::int64_t>, DetailedFinding> ordered;  // Then the latest.
  const auto add = [&](Causes causes, std::int64_t when) {
    for (DetailedFinding& cause : causes) {
      if (when < recording.last_success) {
        cause.severity = cause.severity == Severity::error ? Severity::warning : Severity::note;
        cause.evidence += "; the run went on to use CUDA, so this may be harmless";
      }
      const auto is_alike = [&](const auto& other) { return other.second.cause == cause.cause; };
      if (!any(ordered, is_alike)) ordered.emplace(std::pair(cause.severity, -when), cause);
    }
  };
  std::set<std::string> explained;  // Many processes may fail alike.
  const auto is_new = [&](const std::string& what) {
    return explained.size() < kMostExplained && explained.insert(what).second;
  };
  for (const auto& [id, process] : recording.processes) {
    for (const DriverStart& start : process.starts) {
      if (start.result != 0 && is_new(cat(start.result, start.libcuda, join(start.variables))))
        add(explain(start, process), start.when);
    }
    for (const Opening& opening : process.failed_opens) {
      const FailedOpen failed(opening);
      if (failed.concerns_gpus() && !loaded_version_of(failed.name, process) &&
          is_new(is_often_tried(failed.name) ? family_of(failed.name, false) : failed.error))
        add(explain(failed, process), failed.when);
    }
    if (!recording.loads.empty()) continue;
    if (process.starts.empty()) add(explain_unstarted(process), 0);
    if (is_new(join(process.runtimes))) add(explain_old_driver(process), recording.last_success);
  }
  Causes causes;
  for (auto& [place, cause] : ordered) causes.push_back(std::move(cause));
  return causes;
}

}  // namespace cuprobe
