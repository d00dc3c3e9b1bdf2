#include "tool/run/recording.hpp"

#include "tool/os/watching.hpp"

namespace cuprobe {
namespace {

using watch::Action;
using watch::Event;
using watch::EventKind;
using Texts = std::vector<std::string_view>;

constexpr std::string_view kMagic = "\xE5\x0B\x9B\xC0";
static_assert(watch::kEventMagic == 0xC09B0BE5);
constexpr double kNanosecondsPerMillisecond = 1e6;

JitSettings jit_settings_of(const Texts& entries) {
  return jit_settings_from([&](const char* name) -> std::optional<std::string> {
    for (std::string_view entry : entries) {
      if (consume(entry, name) && consume(entry, "=")) return std::string(entry);
    }
    return std::nullopt;
  });
}

/// What a process knows by some number. A forked process also knows what its parent did.
template <class Value>
class ByProcess {
 public:
  void set(const Event& event, std::uint64_t number, const Value& value) {
    values_[{event.program, event.pid, number}] = value;
    values_[{event.program, kAnyProcess, number}] = value;
  }
  const Value* find(const Event& event, std::uint64_t number) const {
    for (const int pid : {event.pid, kAnyProcess}) {
      const auto found = values_.find({event.program, pid, number});
      if (found != values_.end()) return &found->second;
    }
    return nullptr;
  }

 private:
  static constexpr int kAnyProcess = -1;
  std::map<std::tuple<std::uint64_t, int, std::uint64_t>, Value> values_;
};

class Reader {
 public:
  explicit Reader(const Launch& first) { awaited_[first.pid].push_back(first); }

  void add(const Event& event, const Texts& texts) {
    ++count_;
    const auto text = [&](std::size_t i) { return std::string(i < texts.size() ? texts[i] : ""); };
    const auto launch = [&](int pid) { return Launch{pid, text(0), text(1), event.keeps_preload}; };
    switch (event.kind) {
      case EventKind::started: return started(event, texts);
      case EventKind::executing: return awaited_[event.pid].push_back(launch(event.pid));
      case EventKind::exec_failed: stop_awaiting(event.pid); return;
      case EventKind::spawned: return spawned(launch(static_cast<int>(event.handle)));
      case EventKind::asked: recording_.requests[text(1)].insert(text(0)); return;
      case EventKind::initialised: return initialised(event, texts);
      case EventKind::runtime: recording_.runtimes.insert(text(0)); return;
      case EventKind::bypassed: recording_.bypassing_programs.insert(text(0)); return;
      case EventKind::loading: return loading(event, text(0), text(1));
      case EventKind::loaded: return loaded(event);
      case EventKind::looked_up: return looked_up(event, text(0));
    }
  }

  Recording finish() {
    for (const auto& [pid, launches] : awaited_) {
      for (const Launch& launch : launches) recording_.silent_launches.push_back(launch);
    }
    return std::move(recording_);
  }

 private:
  struct KnownKernel {
    std::size_t load;
    std::string name;
  };

  bool stop_awaiting(int pid) {
    const auto found = awaited_.find(pid);
    if (found == awaited_.end() || found->second.empty()) return false;
    found->second.pop_back();
    return true;
  }

  void started(const Event& event, const Texts& texts) {
    jit_.set(event, 0, jit_settings_of(texts));
    if (!stop_awaiting(event.pid)) early_.insert(event.pid);
  }

  void spawned(const Launch& launch) {
    if (early_.erase(launch.pid) == 0) awaited_[launch.pid].push_back(launch);
  }

  void initialised(const Event& event, const Texts& texts) {
    jit_.set(event, 0, jit_settings_of(texts));
    if (recording_.init_result != 0) recording_.init_result = event.result;
  }

  void loading(const Event& event, std::string file, std::string caller) {
    calls_.set(event, event.serial, recording_.loads.size());
    Load& load = recording_.loads.emplace_back();
    load.action = event.action;
    load.file = std::move(file);
    load.offset = event.offset;
    load.caller = std::move(caller);
    load.head.assign(event.head.begin(), event.head.end());
    load.is_device_link = event.is_device_link;
    Platform platform;
    platform.observed = true;
    if (event.driver_version > 0) platform.driver = cuda_version_from_number(event.driver_version);
    if (const JitSettings* jit = jit_.find(event, 0)) platform.jit = *jit;
    for (const int gpu : std::set<int>(event.gpus.begin(), event.gpus.end())) {
      platform.gpu = capability_from_number(gpu);
      if (gpu != 0) load.platforms.push_back(platform);
    }
  }

  void loaded(const Event& event) {
    const std::size_t* index = calls_.find(event, event.serial);
    if (index == nullptr) return;
    Load& load = recording_.loads[*index];
    load.result = event.result;
    load.copy = {event.copy_offset, event.copy_size};
    load.milliseconds = event.nanoseconds / kNanosecondsPerMillisecond;
    if (event.result != 0) load.last_failure = count_;
    if (event.result == 0 && event.action != Action::add_to_link) {
      handles_.set(event, event.given, *index);
    }
  }

  void looked_up(const Event& event, std::string name) {
    // cuKernelGetFunction has a kernel's handle in place of its library and its name.
    const bool is_by_kernel = event.action == Action::get_kernel && name.empty();
    std::optional<std::size_t> index;
    if (!is_by_kernel) {
      if (const std::size_t* known = handles_.find(event, event.handle)) index = *known;
    } else if (const KnownKernel* kernel = kernels_.find(event, event.handle)) {
      index = kernel->load;
      name = kernel->name;
    }
    const bool found_kernel = event.action == Action::get_kernel && event.result == 0;
    if (!index) {
      recording_.has_unseen_load |= found_kernel && !is_by_kernel;
      return;
    }
    Load& load = recording_.loads[*index];
    load.milliseconds += event.nanoseconds / kNanosecondsPerMillisecond;
    load.has_found_kernel |= found_kernel;
    if (event.result != 0) {
      load.failed_lookups.push_back({event.action, std::move(name), event.result});
      load.last_failure = count_;
    } else if (event.action == Action::get_module) {
      handles_.set(event, event.given, *index);
    } else if (found_kernel && !is_by_kernel) {
      kernels_.set(event, event.given, {*index, std::move(name)});
    }
  }

  Recording recording_;
  std::size_t count_ = 0;
  std::map<int, std::vector<Launch>> awaited_;
  std::set<int> early_;  ///< A spawned child may speak before its parent has recorded the spawn.
  ByProcess<JitSettings> jit_;
  ByProcess<std::size_t> calls_;    ///< From a serial to its place in Recording::loads.
  ByProcess<std::size_t> handles_;  ///< The same from a library's or a module's handle.
  ByProcess<KnownKernel> kernels_;
};

/// The size of the event with which `bytes` start, if it is whole: the next one follows it.
std::optional<std::size_t> whole_size(std::string_view bytes) {
  if (bytes.size() < sizeof(Event) || !starts_with(bytes, kMagic)) return std::nullopt;
  const std::size_t size = load<std::uint32_t>(bytes, offsetof(Event, size));
  if (size < sizeof(Event) || size > bytes.size()) return std::nullopt;
  if (size < bytes.size() && !starts_with(bytes.substr(size), kMagic)) return std::nullopt;
  return size;
}

}  // namespace

Recording read_events(std::string_view bytes, const Launch& first) {
  Reader reader(first);
  bool is_damaged = false;
  while (!bytes.empty()) {
    const auto size = whole_size(bytes);
    if (size) {
      reader.add(load<Event>(bytes),
                 split(bytes.substr(sizeof(Event), *size - sizeof(Event)), '\0'));
    }
    is_damaged |= !size;
    bytes = clip(bytes, {size ? *size : bytes.find(kMagic, 1), bytes.size()});
  }
  Recording recording = reader.finish();
  recording.is_damaged = is_damaged;
  return recording;
}

namespace {

struct KindRow {
  BlindSpotKind kind;
  const char* id;
  const char* reason;
};

constexpr KindRow kKinds[] = {
    {BlindSpotKind::static_program, "static_program", "it is linked statically"},
    {BlindSpotKind::privileged_program, "privileged_program",
     "it is setuid or the like, so the loader ignores LD_PRELOAD"},
    {BlindSpotKind::cleared_environment, "cleared_environment",
     "it was started with a cleared environment, or with LD_PRELOAD replaced"},
    {BlindSpotKind::not_preloaded, "not_preloaded",
     "it did not take the preloaded library, or ended before it could"},
    {BlindSpotKind::old_runtime, "old_runtime",
     "it holds the runtime of CUDA 11 or older, which loads code by private calls"},
    {BlindSpotKind::bypassed, "bypassed", "the driver was used in a way that cannot be followed"},
    {BlindSpotKind::still_running, "still_running",
     "processes that the command started were still running"},
    {BlindSpotKind::events_lost, "events_lost",
     "a process could not write its events, as with a full disk or after a change of user"},
    {BlindSpotKind::no_temporary_folder, "no_temporary_folder", "no temporary folder will do"},
};

/// Tools that Python, Triton, XLA and the driver start in ways that cannot be watched, and that
/// load no device code. ldconfig, for one, is static, and ctypes gives it an environment of its
/// own.
constexpr std::string_view kHarmlessTools[] = {
    "cuobjdump", "fatbinary",       "ld",         "ldconfig", "ldconfig.real", "nvdisasm",
    "nvlink",    "nvidia-modprobe", "nvidia-smi", "objdump",  "ptxas",         "uname"};

constexpr int kFirstWatchableRuntime = 12;

const KindRow* row_of(BlindSpotKind kind) {
  return find_first(kKinds, [&](const KindRow& row) { return row.kind == kind; });
}

bool is_harmless(const Launch& launch) {
  const std::string_view name = file_name(launch.name);
  // The loader runs a program with our library, or else only verifies or lists it, as for ldd.
  const bool is_loader = launch.keeps_preload && starts_with(name, "ld-linux");
  return is_loader || includes(kHarmlessTools, name);
}

std::string path_of(const Launch& launch) {
  if (contains(launch.name, "/")) {
    const bool is_whole = is_absolute(launch.name) || launch.folder.empty();
    return is_whole ? launch.name : normal_path(cat(launch.folder, '/', launch.name));
  }
  return find_program(launch.name).value_or(launch.name);
}

bool is_static(const std::string& program) {
  const auto answer = guarded(program, [&] {
    FileSource file(program);
    const auto is_loader = [](const ElfSegment& segment) { return segment.p_type == kPtInterp; };
    return is_elf64(file.read_some({0, sizeof(ElfHeader)})) &&
           !any(read_elf(file).segments, is_loader);
  });
  return answer && *answer;
}

BlindSpotKind why_silent(const Launch& launch, const std::string& path) {
  if (!launch.keeps_preload) return BlindSpotKind::cleared_environment;
  if (is_static(path)) return BlindSpotKind::static_program;
  return gains_privileges(path) ? BlindSpotKind::privileged_program : BlindSpotKind::not_preloaded;
}

/// A runtime asks for every call that it knows, and cuLibraryLoadData came with CUDA 12. This finds
/// one that is linked statically too.
bool asks_as_old_runtime(const std::set<std::string>& calls) {
  return calls.count("cuGetExportTable") > 0 && calls.count("cuModuleLoadFatBinary") > 0 &&
         calls.count("cuLibraryLoadData") == 0;
}

bool is_named_as_old_runtime(std::string_view path) {
  constexpr std::string_view kBeforeVersion = ".so.";
  const std::string_view name = file_name(path);
  const std::size_t at = name.find(kBeforeVersion);
  if (at == std::string_view::npos) return false;
  std::string_view version = name.substr(at + kBeforeVersion.size());
  return consume_number(version).value_or(kFirstWatchableRuntime) < kFirstWatchableRuntime;
}

}  // namespace

const char* to_string(BlindSpotKind kind) {
  const KindRow* row = row_of(kind);
  return row != nullptr ? row->id : "unknown";
}

BlindSpot blind_spot(BlindSpotKind kind, std::optional<std::string> path) {
  return {kind, std::move(path), row_of(kind)->reason};
}

std::vector<BlindSpot> blind_spots_of(const Recording& recording, int command_pid) {
  std::set<std::pair<BlindSpotKind, std::string>> found;
  for (const Launch& launch : recording.silent_launches) {
    if (launch.pid != command_pid && is_harmless(launch)) continue;
    const std::string path = path_of(launch);
    found.emplace(why_silent(launch, path), path);
  }
  // Where the driver did not start, no runtime has loaded anything.
  if (recording.init_result.value_or(0) == 0) {
    for (const auto& [file, calls] : recording.requests) {
      if (asks_as_old_runtime(calls)) found.emplace(BlindSpotKind::old_runtime, file);
      // A tracer that comes after us finds its calls in that way, and then we see its loads too.
      if (calls.count("RTLD_NEXT") > 0 && recording.loads.empty()) {
        found.emplace(BlindSpotKind::bypassed, file);
      }
    }
    for (const std::string& file : recording.runtimes) {
      if (is_named_as_old_runtime(file)) found.emplace(BlindSpotKind::old_runtime, file);
    }
  }
  for (const std::string& program : recording.bypassing_programs) {
    found.emplace(BlindSpotKind::bypassed, program);
  }
  if (recording.has_unseen_load) found.emplace(BlindSpotKind::bypassed, "");

  std::vector<BlindSpot> spots;
  spots.reserve(found.size());
  for (const auto& [kind, path] : found) {
    spots.push_back(blind_spot(kind, path.empty() ? std::nullopt : std::optional(path)));
  }
  return spots;
}

}  // namespace cuprobe
