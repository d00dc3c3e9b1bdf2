// Reads the events that the preloaded library wrote.
#include "tool/run/recording.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <cuprobe/inspect.hpp>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/ldso/candidates.hpp"
#include "core/ldso/dependencies.hpp"
#include "core/nvidia/api.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

using watch::Action;
using watch::Event;
using watch::EventId;
using watch::EventKind;

constexpr std::string_view kMagic = "\xE5\x0B\x9B\xC0";
static_assert(watch::kEventMagic == 0xC09B0BE5);
constexpr double kNanosecondsPerMillisecond = 1e6;
constexpr Action kKernelGivers[] = {Action::get_kernel, Action::get_function, Action::list_kernels};
constexpr const char* kNotOnPath = ": it is in none of the folders that the loader searches";

struct WrittenEvent : Event {
  std::vector<std::string> texts;
  watch::EventTally tally;

  std::string text(std::size_t i) const { return i < texts.size() ? texts[i] : ""; }
  /// For a count that falls too. A fork can make it fall below zero.
  bool is_outstanding() const { return static_cast<std::int32_t>(tally.count) > 0; }
  double milliseconds() const { return tally.nanoseconds / kNanosecondsPerMillisecond; }
};

/// Takes the events in the order of their kinds, so that each finds its parent.
class Reader {
 public:
  explicit Reader(const std::vector<WrittenEvent>& events) {
    for (const WrittenEvent& event : events) {
      by_id_[event.id] = &event;
      if (event.kind == EventKind::not_opened) failures_.emplace(event.parent, &event);
    }
    for (const WrittenEvent& event : events) add(event);
  }

  Recording recording;

 private:
  /// The nearest of that kind among an event's parents, or null.
  const WrittenEvent* above(const WrittenEvent& event, EventKind kind) const {
    constexpr int kDeepest = 8;
    const WrittenEvent* each = &event;
    for (int depth = 0; depth < kDeepest && by_id_.count(each->parent) > 0; ++depth) {
      each = by_id_.at(each->parent);
      if (each->kind == kind) return each;
    }
    return nullptr;
  }
  std::vector<std::string> variables_of(const WrittenEvent& event) const {
    const WrittenEvent* variables = above(event, EventKind::variables);
    return variables != nullptr ? variables->texts : std::vector<std::string>();
  }
  WatchedProcess& process_of(const WrittenEvent& event) {
    const WrittenEvent* process = above(event, EventKind::process);
    return recording.processes[process != nullptr ? process->id : 0];
  }
  Load* load_of(const WrittenEvent& event) {
    const WrittenEvent* loaded = above(event, EventKind::loaded);
    const auto found = loads_.find(loaded != nullptr ? loaded->id : 0);
    return found != loads_.end() ? &recording.loads[found->second] : nullptr;
  }

  void add(const WrittenEvent& event) {
    recording.is_damaged |= event.parent != 0 && by_id_.count(event.parent) == 0;
    if ((event.kind == EventKind::initialised || event.kind == EventKind::loaded) &&
        event.result == 0) {
      recording.last_success = std::max(recording.last_success, event.tally.last);
    }
    const std::string first = event.text(0);
    switch (event.kind) {
      case EventKind::launched:
        if (!event.is_outstanding()) return;
        return recording.silent_launches.push_back(
            {first, event.text(1), event.text(2), event.keeps_preload});
      case EventKind::asked: recording.requests[event.text(1)].insert(first); return;
      case EventKind::bypassed: recording.bypassing_programs.insert(first); return;
      case EventKind::process: recording.processes[event.id] = {first, event.text(1)}; return;
      case EventKind::holds: process_of(event).libraries.insert(first); return;
      case EventKind::opening: return add_opening(event, process_of(event));
      case EventKind::initialised:
        if (recording.init_result != 0) recording.init_result = event.result;
        return process_of(event).starts.push_back(
            {event.result, first, variables_of(event), event.tally.last});
      case EventKind::initialising:
        if (event.is_outstanding()) {
          process_of(event).starts.push_back(
              {std::nullopt, first, variables_of(event), event.tally.last});
        }
        return;
      case EventKind::no_such_device:
        return process_of(event).unknown_devices.push_back(
            {static_cast<int>(event.offset), variables_of(event), event.tally.last});
      case EventKind::loading:
        if (event.is_outstanding()) add_load(event, event);
        return;
      case EventKind::loaded: return add_result(event);
      case EventKind::copied:
        if (Load* load = load_of(event)) load->copy = {event.offset, event.content};
        return;
      case EventKind::looked_up: return add_lookup(event);
      default: return;
    }
  }

  void add_opening(const WrittenEvent& event, WatchedProcess& process) {
    const std::string name = event.text(0);
    const std::string caller = event.text(1).empty() ? process.program : event.text(1);
    if (stem_of(name) == "libcuda") process.runtimes.insert(caller);
    // Only the last try counts: PyTorch tries again once it has loaded NVIDIA's wheels.
    for (auto [each, end] = failures_.equal_range(event.id); each != end; ++each) {
      const std::uint32_t when = each->second->tally.last;
      if (when < event.tally.last) continue;
      return process.failed_opens.push_back({name, caller, each->second->text(0), when});
    }
    // A process or a thread that ended at once left no reason, so the search is made again.
    const auto is_found_by = [&](const std::string& asker) {
      return !candidates_for(asker, name, search_with(process.library_path)).empty();
    };
    if (!event.is_outstanding()) {
      process.libraries.insert(name);
    } else if (find_nvidia_library(name) != nullptr &&
               !any(std::array{caller, process.program}, is_found_by)) {
      process.failed_opens.push_back({name, caller, name + kNotOnPath, event.tally.last});
    }
  }

  Load& add_load(const WrittenEvent& loading, const WrittenEvent& counted) {
    Load& load = recording.loads.emplace_back();
    load.action = loading.action;
    load.file = loading.text(0);
    load.offset = loading.offset;
    load.caller = loading.text(1);
    load.head.assign(loading.head.begin(), loading.head.end());
    load.is_device_link = loading.is_device_link;
    load.count = std::max(counted.tally.count, 1U);
    Platform platform;
    platform.observed = true;
    if (loading.driver_version > 0) {
      platform.driver = cuda_version_from_number(loading.driver_version);
    }
    platform.jit = jit_settings_from(lookup_in(variables_of(loading)));
    for (const int gpu : std::set<int>(loading.gpus.begin(), loading.gpus.end())) {
      platform.gpu = capability_from_number(gpu);
      if (gpu != 0) load.platforms.push_back(platform);
    }
    return load;
  }

  void add_result(const WrittenEvent& event) {
    const WrittenEvent* loading = above(event, EventKind::loading);
    if (loading == nullptr) return;
    loads_[event.id] = recording.loads.size();
    Load& load = add_load(*loading, event);
    load.result = event.result;
    load.milliseconds = event.milliseconds();
    if (event.result != 0) load.last_failure = event.tally.last;
  }

  void add_lookup(const WrittenEvent& event) {
    const bool gives_kernel = includes(kKernelGivers, event.action) && event.result == 0;
    Load* load = load_of(event);
    if (load == nullptr) {
      recording.has_unseen_load |= gives_kernel && event.action != Action::get_function;
      return;
    }
    load->milliseconds += event.milliseconds();
    load->has_found_kernel |= gives_kernel;
    if (event.result == 0) return;
    const WrittenEvent* kernel =
        event.action == Action::get_function ? above(event, EventKind::looked_up) : nullptr;
    load->failed_lookups.push_back(
        {event.action, (kernel != nullptr ? *kernel : event).text(0), event.result});
    load->last_failure = std::max(load->last_failure, event.tally.last);
  }

  std::map<EventId, const WrittenEvent*> by_id_;
  std::multimap<EventId, const WrittenEvent*> failures_;  ///< Of each opening.
  std::map<EventId, std::size_t> loads_;  ///< From a result to its place in Recording::loads.
};

/// The size of the event with which `bytes` start, if it is whole: the next one follows it.
std::optional<std::size_t> whole_size(std::string_view bytes) {
  if (bytes.size() < sizeof(Event) || !starts_with(bytes, kMagic)) return std::nullopt;
  const std::size_t size = load<std::uint32_t>(bytes, offsetof(Event, size));
  if (size < sizeof(Event) || size > bytes.size()) return std::nullopt;
  if (size < bytes.size() && !starts_with(bytes.substr(size), kMagic)) return std::nullopt;
  return size;
}

/// A program that lacks a library ends before it takes ours.
WatchedProcess unstarted(const Launch& launch, std::uint32_t when) {
  WatchedProcess process{path_of(launch), launch.library_path};
  const auto needed = guarded("", [&] {
    return walk_dependencies(open_library(process.program), search_with(launch.library_path),
                             open_library);
  });
  for (const Dependency& each : needed ? *needed : std::vector<Dependency>()) {
    if (!each.path) {
      process.failed_opens.push_back({each.name, each.needed_by, each.name + kNotOnPath, when});
    }
  }
  return process;
}

}  // namespace

Recording read_events(std::string_view bytes, const watch::Counters& counters,
                      const std::optional<Launch>& command) {
  std::vector<WrittenEvent> events;
  bool is_damaged = false;
  while (!bytes.empty()) {
    const auto size = whole_size(bytes);
    if (size) {
      const auto event = load<Event>(bytes);
      const auto texts = split(bytes.substr(sizeof(Event), *size - sizeof(Event)), '\0');
      events.push_back({event, {texts.begin(), texts.end()}, counters.tallies[event.id]});
    }
    is_damaged |= !size;
    bytes = clip(bytes, {size ? *size : bytes.find(kMagic, 1), bytes.size()});
  }
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& a, const Event& b) { return a.kind < b.kind; });
  Recording recording = Reader(events).recording;
  recording.is_damaged |= is_damaged;
  if (command) recording.silent_launches.push_back(*command);
  int unused_id = 0;
  for (const Launch& launch : recording.silent_launches) {
    recording.processes[--unused_id] = unstarted(launch, counters.clock);
  }
  return recording;
}

std::string path_of(const Launch& launch) {
  if (contains(launch.name, "/")) {
    const bool is_whole = is_absolute(launch.name) || launch.folder.empty();
    return is_whole ? launch.name : normal_path(cat(launch.folder, '/', launch.name));
  }
  return find_program(launch.name).value_or(launch.name);
}

SystemSearch search_with(const std::string& library_path) {
  LoaderSystem system = this_system();
  system.library_path = library_path;
  return SystemSearch(std::move(system));
}

VariableLookup lookup_in(std::vector<std::string> entries) {
  return [entries = std::move(entries)](const char* name) -> std::optional<std::string> {
    for (std::string_view entry : entries) {
      if (consume(entry, name) && consume(entry, "=")) return std::string(entry);
    }
    return std::nullopt;
  };
}

}  // namespace cuprobe
