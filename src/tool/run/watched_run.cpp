// Prepares the folder of a run, starts the command, and waits for its last events.
#include "tool/run/watched_run.hpp"

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include <cuprobe/text.hpp>

#include "core/base/failure.hpp"
#include "core/base/ranges.hpp"
#include "core/os/files.hpp"
#include "tool/os/watching.hpp"
#include "tool/run/blind_spots.hpp"
#include "tool/run/loads.hpp"
#include "tool/run/modules.hpp"

namespace cuprobe {
namespace {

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

WatchedRun run_in(const PreloadFolder& folder, const std::vector<std::string>& command) {
  const Ending ending = run_in_foreground(command, folder.path_of(watch::kLibraryFile));
  RunReport report = report_of(command, ending);
  if (ending.start_error) return {report};

  Launch first{command[0], "", environment_variable("LD_LIBRARY_PATH").value_or("")};
  first.is_command = true;
  Collected collected = collect_at_end(folder, first, ending.pid);
  // This tells the stragglers to stop handing the library on to the programs that they start.
  folder.remove(watch::kEventsFile);
  if (collected.has_stragglers) std::this_thread::sleep_for(kWaitForLoaders);

  CodeFinder finder(folder.path_of(watch::kCopiesFile));
  report.init_result = collected.recording.init_result;
  report.modules = modules_of(collected.recording.loads, finder);
  for (const LoadedCode& code : report.modules) add_counts(code.loads, report.loads);
  report.blind_spots = blind_spots_of(collected.recording);
  if (collected.has_stragglers) {
    report.blind_spots.push_back({BlindSpotKind::still_running, {}, ""});
  }
  if (!collected.is_whole) report.blind_spots.push_back({BlindSpotKind::events_lost, {}, ""});
  return {std::move(report), std::move(collected.recording)};
}

}  // namespace

WatchedRun run_and_watch(const std::vector<std::string>& command) {
  const auto folder = guarded("", make_run_folder);
  if (folder) return run_in(**folder, command);
  RunReport report = report_of(command, run_in_foreground(command, ""));
  report.blind_spots.push_back(
      {BlindSpotKind::no_temporary_folder, {}, printable(folder.error().cause)});
  return {report};
}

}  // namespace cuprobe
