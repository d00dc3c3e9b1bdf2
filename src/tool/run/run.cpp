#include <thread>

#include <cuprobe/run.hpp>

#include "tool/inventory/packages.hpp"
#include "tool/os/watching.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {

/// The bytes of the library in tool/watch, as the build embeds them. Empty where it cannot be
/// built.
std::string_view watch_library();

namespace {

/// Without the loader's `lib/../../`, but under the name that the program knows.
std::optional<std::string> tidy_path(std::string_view path) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (ends_with(path, kDeleted)) path.remove_suffix(kDeleted.size());
  // In a run within a run, the outer one is called by the inner one's library.
  if (path.empty() || file_name(path) == watch::kLibraryFile) return std::nullopt;
  const auto folder = contains(path, "/.") ? real_path(folder_of(path)) : std::nullopt;
  return folder ? cat(*folder, '/', file_name(path)) : std::string(path);
}

void add_counts(const UnitCounts& more, UnitCounts& total, std::size_t times = 1) {
  total.native += more.native * times;
  total.jit += more.jit * times;
  total.fails += more.fails * times;
  total.unknown += more.unknown * times;
}

struct Tally {
  LoadedCode code;

  std::uint32_t last_failure = 0;
  double longest_jit_ms = -1;
  std::set<std::pair<std::size_t, std::string>> named;  ///< The kernels of each failure.

  void add(LoadFailure failure) {
    const auto is_alike = [&](const LoadFailure& other) {
      return other.cuda_error == failure.cuda_error && other.cause.reason == failure.cause.reason;
    };
    std::vector<std::string> kernels = std::exchange(failure.kernels, {});
    LoadFailure* alike = find_first(code.failures, is_alike);
    if (alike == nullptr) alike = &code.failures.emplace_back(std::move(failure));
    for (std::string& kernel : kernels) {
      const bool is_new = named.emplace(alike - code.failures.data(), kernel).second;
      if (is_new) alike->kernels.push_back(std::move(kernel));
    }
  }

  void add(const Load& load, LoadOutcome outcome) {
    add_counts(outcome.counts, code.loads, load.count);

    if (outcome.jit_cause) code.jit_ms += load.milliseconds;
    if (outcome.jit_cause && load.milliseconds > longest_jit_ms) {
      longest_jit_ms = load.milliseconds;
      code.jit_cause = std::move(outcome.jit_cause);
    }
    if (!code.unknown_cause) code.unknown_cause = std::move(outcome.unknown_cause);
    if (!outcome.failures.empty()) last_failure = std::max(last_failure, load.last_failure);
    for (LoadFailure& failure : outcome.failures) add(std::move(failure));
  }

  bool is_empty() const {
    const UnitCounts& loads = code.loads;
    return loads.native + loads.jit + loads.unknown == 0 && code.failures.empty();
  }
  auto weight() const { return std::tuple(last_failure, code.loads.fails, code.jit_ms); }
};

Tally tally_of(const std::vector<const Load*>& loads, CodeFinder& finder, Audience audience) {
  Tally tally;
  for (const Load* load : loads) tally.add(*load, judge_load(*load, finder, audience));
  return tally;
}

/// Whether it is one of NVIDIA's libraries, in a release that has code for these GPUs.
bool serves_its_gpus(const LoadedCode& code, const std::vector<const Load*>& loads) {
  const std::string file = code.path.value_or(code.caller.value_or(""));
  const NvidiaLibrary* library = find_nvidia_library(file);
  // The runtime and the compilers load other people's code.
  if (library == nullptr || library->use == LibraryUse::runtime) return false;
  std::map<Capability, Platform> platforms;
  for (const Load* load : loads) {
    for (const Platform& platform : load->platforms) platforms.emplace(platform.gpu, platform);
  }
  // Reading a whole library can take a second.
  if (platforms.size() == 1 && code.loads.native > 0) return true;
  const Result<Binary> binary = inspect_file(file);
  return binary && !platforms.empty() && !any(platforms, [&](const auto& each) {
           return concern_of(assess(*binary, each.second)) >= Concern::jit;
         });
}

/// Judges each load, and sums them up by file, in the order of RunReport::modules.
std::vector<LoadedCode> modules_of(const std::vector<Load>& loads, CodeFinder& finder) {
  std::map<std::pair<std::optional<std::string>, std::optional<std::string>>,
           std::vector<const Load*>>
      by_origin;
  for (const Load& load : loads) {
    const auto path = tidy_path(load.file);
    by_origin[{path, path ? std::nullopt : tidy_path(load.caller)}].push_back(&load);
  }
  // Reading an environment's records takes time, so a run in which all was native is spared it.
  std::vector<std::string> troubled;
  std::vector<Tally> tallies;
  for (const auto& [origin, own] : by_origin) {
    const auto& [path, caller] = origin;
    LoadedCode& code =
        tallies.emplace_back(tally_of(own, finder, path ? Audience::builder : Audience::generator))
            .code;
    code.path = path;
    code.caller = caller;
    if (code.jit_cause || code.unknown_cause || !code.failures.empty())
      troubled.push_back(path.value_or(caller.value_or("")));
  }
  const PackageIndex index(manifests_above(troubled));
  for (Tally& tally : tallies) {
    const LoadedCode code = tally.code;
    const std::string file = code.path.value_or(code.caller.value_or(""));
    const Distribution* owner =
        includes(troubled, file) ? index.ownership_of(Location(file)).owner : nullptr;
    if (owner == nullptr) continue;
    if (code.path)
      tally = tally_of(by_origin[{code.path, code.caller}], finder, Audience::installer);
    tally.code.path = code.path;
    tally.code.package = owner->name;
    tally.code.package_version = owner->version;
  }
  std::vector<Tally*> order;
  for (Tally& tally : tallies) {
    LoadedCode& code = tally.code;
    if (serves_its_gpus(code, by_origin[{code.path, code.caller}]))
      code.reserved = std::make_shared<bool>(true);
    if (!tally.is_empty()) order.push_back(&tally);
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const Tally* a, const Tally* b) { return a->weight() > b->weight(); });

  std::vector<LoadedCode> modules;
  modules.reserve(order.size());
  for (Tally* tally : order) modules.push_back(std::move(tally->code));
  return modules;
}

using namespace std::chrono_literals;

/// Python's helper processes, for one, end a moment after the program does.
constexpr auto kWaitForStragglers = 500ms;
/// For a process that has just been given the library's path to open it.
constexpr auto kWaitForLoaders = 100ms;

std::unique_ptr<PreloadFolder> make_run_folder() {
  const std::string counters(sizeof(watch::Counters), '\0');
  return make_preload_folder({{watch::kLibraryFile, watch_library()},
                              {watch::kCountersFile, counters},
                              {watch::kEventsFile, ""},
                              {watch::kCopiesFile, ""}});
}

struct Collected {
  Recording recording;
  bool is_whole = false;
  bool has_stragglers = false;
};

/// Whether a program was launched, and runs without having taken the library.
bool is_awaited(const watch::Meeting& meeting) {
  return any(std::array{meeting.executing, meeting.spawned}, [](std::uint64_t mark) {
    return mark != 0 && is_running(static_cast<int>(mark >> watch::kIdBits));
  });
}

Collected collect_at_end(const PreloadFolder& folder, const Launch& command, int pid) {
  const auto deadline = std::chrono::steady_clock::now() + kWaitForStragglers;
  const auto counters = std::make_unique<watch::Counters>();
  Collected collected;
  for (;; std::this_thread::sleep_for(2ms)) {
    const bool is_late = std::chrono::steady_clock::now() > deadline;
    // Every watched process holds the lock, except between an exec and the new program's start.
    if (!is_late && folder.is_locked(watch::kCountersFile)) continue;
    const std::string bytes = read_text_file(folder.path_of(watch::kCountersFile)).value_or("");
    collected.is_whole = bytes.size() == sizeof *counters;
    if (collected.is_whole) std::memcpy(counters.get(), bytes.data(), bytes.size());
    collected.has_stragglers =
        any(counters->meetings, is_awaited) || folder.is_locked(watch::kCountersFile);
    if (is_late || !collected.has_stragglers) break;
  }
  const auto events = read_text_file(folder.path_of(watch::kEventsFile));
  const bool is_silent = counters->first_pid != pid;
  collected.recording = read_events(events ? *events : std::string_view(), *counters,
                                    is_silent ? std::optional(command) : std::nullopt);
  collected.is_whole &= events && !collected.recording.is_damaged && counters->lost_events == 0;
  return collected;
}

RunReport report_of(const std::vector<std::string>& command, const Ending& ending) {
  RunReport report;
  report.command = {command.front()};  // The arguments can hold tokens.
  report.exit_status = ending.status;
  report.signal = ending.signal;
  report.start_error = ending.start_error;
  return report;
}

RunReport run_unwatched(const std::vector<std::string>& command, const Error& why) {
  RunReport report = report_of(command, run_in_foreground(command, ""));
  report.blind_spots.push_back({BlindSpotKind::no_temporary_folder, {}, printable(why.cause)});
  return report;
}

RunReport run_watched(const std::vector<std::string>& command, const PreloadFolder& folder) {
  const Ending ending = run_in_foreground(command, folder.path_of(watch::kLibraryFile));
  RunReport report = report_of(command, ending);
  if (ending.start_error) return report;

  const Launch first{command[0], "", environment_variable("LD_LIBRARY_PATH").value_or(""), true,
                     true};
  const Collected collected = collect_at_end(folder, first, ending.pid);
  // This tells the stragglers to stop handing the library on to the programs that they start.
  folder.remove(watch::kEventsFile);
  if (collected.has_stragglers) std::this_thread::sleep_for(kWaitForLoaders);

  CodeFinder finder(folder.path_of(watch::kCopiesFile));
  report.init_result = collected.recording.init_result;
  report.modules = modules_of(collected.recording.loads, finder);
  for (const LoadedCode& code : report.modules) add_counts(code.loads, report.loads);
  auto& spots = report.blind_spots = blind_spots_of(collected.recording);
  if (collected.has_stragglers) spots.push_back(blind_spot(BlindSpotKind::still_running));
  if (!collected.is_whole) spots.push_back(blind_spot(BlindSpotKind::events_lost));
  // A sound run asks for much that is not there.
  if (report.exit_status != 0 || report.modules.empty()) {
    if (auto causes = guarded("", [&] { return causes_in(collected.recording); })) {
      report.reserved = std::make_shared<std::vector<DetailedFinding>>(std::move(*causes));
    }
  }
  return report;
}

}  // namespace

bool is_served_library(const LoadedCode& code) { return code.reserved != nullptr; }

std::vector<DetailedFinding> findings_of(const RunReport& report) {
  const auto* findings = static_cast<const std::vector<DetailedFinding>*>(report.reserved.get());
  return findings != nullptr ? *findings : std::vector<DetailedFinding>();
}

Result<RunReport> watch_run(const std::vector<std::string>& command) {
  if (watch_library().empty()) {
    return Error{ErrorCode::unavailable, "", "a program can be watched only on Linux with glibc"};
  }
  if (command.empty()) return Error{ErrorCode::invalid_argument, "", "there is no command to run"};
  const auto folder = guarded("", make_run_folder);
  return guarded("", [&] {
    return folder ? run_watched(command, **folder) : run_unwatched(command, folder.error());
  });
}

}  // namespace cuprobe
