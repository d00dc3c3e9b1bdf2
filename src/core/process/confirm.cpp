// Has the real driver load each unit in a child process, and compares its answers with ours.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/binary/read.hpp"
#include "core/compat/assess.hpp"
#include "core/compat/selection.hpp"
#include "core/compat/units.hpp"
#include "core/driver/contexts.hpp"
#include "core/driver/isolated.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/probe.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/child.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

/// The driver's answer for one container.
struct Answer {
  int code = status::SUCCESS;  ///< What `cuModuleLoadData` gave.
  bool through_jit = false;
};

struct LoadAnswers {
  std::map<const Container*, Answer> known;
  std::string interruption;  ///< Why the others have no answer.
};

enum class Jit { as_set, disabled };

/// A load takes about a millisecond, so a library of many units needs more than a probe does.
constexpr std::chrono::milliseconds kTimePerLoad{20};

/// Leaves a context current. Returns why it could not, or nothing.
std::string prepare(Libcuda& libcuda, int device_index) {
  initialise(libcuda);
  if (!libcuda.ready()) return libcuda.driver.reason;
  if (!libcuda.api.load_module || !libcuda.api.unload_module) {
    return "libcuda lacks the calls that load a module";
  }
  return enter_context(libcuda.api, device_index).reason;
}

std::string bytes_of(const Binary& binary, const Container& container) {
  const bool thin = binary.format == Format::thin_archive;
  FileSource file(thin ? path_beside(binary.path, container.member) : binary.path);
  std::string bytes = file.read_some({container.offset, container.size_bytes});
  const Format format = identify(bytes);
  const bool bare = container.role == Role::bare;
  if (bytes.size() != container.size_bytes || (!bare && format != Format::fatbin)) {
    fail(ErrorCode::damaged, "it has changed since it was read");
  }
  return format == Format::ptx ? to_utf8(bytes) : bytes;
}

LoadAnswers try_loading(const Binary& binary, const std::vector<const Container*>& containers,
                        int device_index, Jit jit, const ProbeOptions& options) {
  if (containers.empty()) return {};
  if (!child_is_a_process()) {
    fail(ErrorCode::unavailable, "asking the driver needs Linux, or cuprobe-helper.exe on Windows");
  }
  const auto extra = kTimePerLoad * static_cast<std::int64_t>(containers.size());
  const auto base = std::min<std::chrono::milliseconds>(options.timeout, kLongestTimeout);
  std::vector<Setting> settings{{"CUDA_CACHE_DISABLE", "1"}};  // Asking must leave nothing behind.
  if (jit == Jit::disabled) {
    settings.push_back({"CUDA_DISABLE_PTX_JIT", "1"});
    settings.push_back({"CUDA_DISABLE_JIT", nullptr});
  }
  IsolatedDriver child(settings, base + extra);
  Libcuda libcuda = load_libcuda(child, options.driver_path);
  const std::string obstacle = prepare(libcuda, device_index);
  if (!obstacle.empty() && !child.loss()) fail(ErrorCode::unavailable, obstacle);

  LoadAnswers trial;
  for (const Container* container : containers) {
    if (child.loss()) break;
    const auto bytes = guarded("", [&] { return bytes_of(binary, *container); });
    if (!bytes) {
      trial.interruption =
          cat("only a file on disk can be handed over, and this is none (", bytes.error(), ')');
      break;
    }
    void* module = nullptr;
    const int code = libcuda.api.load_module(&module, child.lend(*bytes));
    if (!child.loss()) trial.known[container] = {code, jit == Jit::as_set};
    if (code == status::SUCCESS) libcuda.api.unload_module(module);
  }
  if (const auto& loss = child.loss()) {
    trial.interruption = loss->kind == Loss::Kind::timed_out
                             ? "the driver did not answer in time"
                             : cat("the child process ended early (", loss->detail, ')');
  }
  return trial;
}

// Sets the driver's answers beside ours.

constexpr std::size_t kListedDisagreements = 20;

/// Why loading alone cannot show how a unit ends; null where it can.
const char* obstacle(const Unit& unit) {
  if (unit.container == nullptr) return "the code cannot be read";
  if (unit.choice.cause == Cause::runtime_too_new) return "the CUDA runtime decides, not a load";
  if (unit.container->role == Role::embedded) return "they are data, and may not be meant to load";
  if (unit.container->role == Role::text) {
    return "they are strings, whose end only the program knows";
  }
  if (unit.container->role != Role::relocatable) return nullptr;
  if (unit.relinked) {
    return "the driver links them at load time, which only the program can ask for";
  }
  const bool is_within_link =
      unit.link != nullptr && outcome_of(unit.choice.cause) != Verdict::fails;
  return is_within_link ? nullptr : "they are relocatable, and only a linked cubin can be loaded";
}

/// With JIT disabled, the driver's choice shows in a millisecond. A real JIT can take minutes, so
/// of the units whose PTX has the same target and version, only the smallest is compiled.
LoadAnswers ask(const Binary& binary, const std::vector<Unit>& units, int device,
                const Platform& platform, const ProbeOptions& options) {
  std::set<const Container*> askable;
  for (const Unit& unit : units) {
    if (obstacle(unit) == nullptr) askable.insert(unit.loaded());
  }
  const LoadAnswers quick =
      try_loading(binary, {askable.begin(), askable.end()}, device, Jit::disabled, options);
  LoadAnswers answers{{}, quick.interruption};
  std::map<std::string, std::vector<const Container*>> alike;
  for (const auto& [container, answer] : quick.known) {
    if (answer.code != status::JIT_COMPILATION_DISABLED || platform.jit.disabled_by) {
      answers.known[container] = answer;
      continue;
    }
    const Image* ptx = best_image(*container, ImageKind::ptx, platform.gpu);
    auto& group = alike[ptx != nullptr ? cat(ptx->target, ' ', *ptx->ptx_version)
                                       : cat(container->member, container->offset)];
    group.push_back(container);
    if (container->size_bytes < group.front()->size_bytes) std::swap(group.front(), group.back());
  }
  std::vector<const Container*> smallest;
  smallest.reserve(alike.size());
  for (const auto& group : alike) smallest.push_back(group.second.front());
  const LoadAnswers compiled = try_loading(binary, smallest, device, Jit::as_set, options);
  if (compiled.known.size() < smallest.size()) answers.interruption = compiled.interruption;
  for (const auto& [key, group] : alike) {
    const auto found = compiled.known.find(group.front());
    if (found == compiled.known.end()) continue;
    const Answer answer = found->second;
    const bool holds_for_all = answer.code == status::SUCCESS ||
                               answer.code == status::UNSUPPORTED_PTX_VERSION ||
                               answer.code == status::JIT_COMPILER_NOT_FOUND;
    if (!holds_for_all) {
      answers.interruption = "PTX like theirs failed, and theirs was not compiled";
    }
    for (const Container* container : group) {
      if (holds_for_all || container == group.front()) answers.known[container] = answer;
    }
  }
  return answers;
}

void adopt(const Answer& answer, const Platform& platform, Unit& unit) {
  if (answer.code != status::SUCCESS) {
    unit.choice = {Cause::refused_by_driver};
    unit.driver_error = answer.code;
    return;
  }
  const ImageKind kind = answer.through_jit ? ImageKind::ptx : ImageKind::cubin;
  const Image* image = unit.choice.image;
  if (image == nullptr || image->target.kind != kind) image = nullptr;
  unit.choice = {answer.through_jit ? Cause::compiled_by_driver : Cause::loaded_by_driver, image,
                 image != nullptr ? unit.choice.needs : platform.driver.value_or(CudaVersion{})};
}

/// Returns whether the driver's word replaces ours.
bool compare(const Unit& unit, const Answer& answer, Confirmation& result) {
  const Cause cause = unit.choice.cause;
  const Verdict ours = outcome_of(cause);
  const Verdict loaded = answer.through_jit ? Verdict::jit : Verdict::native;
  const Verdict theirs = answer.code == status::SUCCESS ? loaded : Verdict::fails;
  count_outcome(theirs, result.units);
  // An empty image loads. What fails is the launch of a kernel that it lacks.
  if (ours == theirs || (cause == Cause::empty_image && theirs != Verdict::fails)) {
    ++result.agreed;
    return false;
  }
  const bool was_open = ours == Verdict::unknown || answer.code == status::JIT_COMPILER_NOT_FOUND ||
                        (cause == Cause::ptx_loads_if_cubin_does_not && theirs == Verdict::native);
  if (was_open) {
    ++result.settled;
  } else if (++result.disagreed <= kListedDisagreements) {
    result.disagreements.push_back(cat("the container at ", hex(unit.loaded()->offset),
                                       ": cuprobe says ", ours, ", and the driver says ", theirs,
                                       answer.code != 0 ? ", " + status_name(answer.code) : ""));
  }
  return true;
}

}  // namespace

Result<Confirmation> ask_driver(const Binary& binary, const Device& device, const Policy& policy,
                                const ProbeOptions& options) {
  return guarded(binary.path, [&] {
    const auto platform = platform_of(device);
    if (!platform) fail(ErrorCode::invalid_argument, "the device's capability is not known");
    std::vector<Unit> units = find_units(binary, *platform);
    const LoadAnswers answers = ask(binary, units, device.index, *platform, options);

    Confirmation result;
    std::map<std::string, std::size_t> unconfirmed;
    for (Unit& unit : units) {
      const char* why_not = obstacle(unit);
      const auto answer =
          why_not == nullptr ? answers.known.find(unit.loaded()) : answers.known.end();
      if (answer == answers.known.end()) {
        ++unconfirmed[why_not != nullptr ? why_not : answers.interruption];
      } else if (answer->second.code == status::OUT_OF_MEMORY) {
        ++unconfirmed["the GPU had no memory for them"];
      } else if (compare(unit, answer->second, result)) {
        adopt(answer->second, *platform, unit);
      }
    }
    for (const auto& [why, count] : unconfirmed) {
      result.units.unknown += count;
      result.unconfirmed.push_back(cat(count_of(count, "fatbin"), ": ", why));
    }
    result.assessment = conclude(units, binary, *platform, policy).assessment;
    return result;
  });
}

}  // namespace cuprobe
