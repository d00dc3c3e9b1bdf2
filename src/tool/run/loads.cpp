// Finds the code of a load, and judges it.
#include "tool/run/loads.hpp"

#include <algorithm>

#include <cuprobe/inspect.hpp>
#include <cuprobe/units.hpp>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/read.hpp"
#include "core/compat/assess.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

Error missing(const char* cause) { return {ErrorCode::unavailable, "", cause}; }

Result<std::string> read_part(const std::string& path, Range range) {
  return guarded("", [&] { return FileSource(path).read_some(range); });
}

/// A head that is shorter than its room is followed by zeros.
bool is_unchanged(const Load& load) {
  const std::string head = load.head.substr(0, load.head.find_last_not_of('\0') + 1);
  const auto now = read_part(load.file, {load.offset, head.size()});
  return now && *now == head;
}

Result<Binary> inspect_in_order(const std::string& path) {
  Result<Binary> binary = inspect_file(path);
  if (!binary) return binary;
  std::sort(binary->containers.begin(), binary->containers.end(),
            [](const Container& a, const Container& b) { return a.offset < b.offset; });
  return binary;
}

using watch::Action;

/// The errors that are about the code itself, unlike a lack of memory or of a context.
constexpr int kRefusals[] = {status::INVALID_IMAGE,
                             status::NO_BINARY_FOR_GPU,
                             status::INVALID_PTX,
                             status::JIT_COMPILER_NOT_FOUND,
                             status::UNSUPPORTED_PTX_VERSION,
                             status::JIT_COMPILATION_DISABLED,
                             status::INVALID_SOURCE};

/// What the rules say.
struct Prediction {
  bool native = false;
  std::optional<LoadCause> jit;
  std::optional<Assessment> failing;
  std::optional<std::string> unknown;
};

Prediction unknown_because(std::string cause) { return {false, {}, {}, std::move(cause)}; }

bool end_alike(const Prediction& a, const Prediction& b) {
  return a.native == b.native && a.jit.has_value() == b.jit.has_value() &&
         a.failing.has_value() == b.failing.has_value();
}

/// The objects of a device link can end differently, and each end has its own reason.
Assessment assess_those_that(Verdict outcome, Binary code, const DetailedAssessment& all,
                             const Platform& platform, Audience audience) {
  for (const UnitVerdict& unit : all.units) {
    if (unit.verdict != outcome && unit.container) code.containers[*unit.container].images.clear();
  }
  std::vector<Unit> units = find_units(code, platform);
  return conclude(units, code, platform, {}, {audience}).assessment;
}

Prediction predict_on(const Binary& code, const Platform& platform, bool is_proven,
                      Audience audience) {
  const DetailedAssessment all = assess_units(code, platform);
  const UnitCounts& units = all.assessment.units;
  Prediction prediction;
  const auto part = [&](Verdict outcome) {
    return assess_those_that(outcome, code, all, platform, audience);
  };
  if (units.jit > 0) {
    const Assessment jit = part(Verdict::jit);
    prediction.jit = {jit.reason, jit.fix};
  }
  if (units.fails > 0) prediction.failing = part(Verdict::fails);
  // Only the driver knows whether a Tegra takes a desktop cubin.
  const bool doubt_is_settled = is_proven && all.cause == Cause::cubin_may_fit;
  if (units.unknown > 0 && !doubt_is_settled) prediction.unknown = part(Verdict::unknown).reason;
  prediction.native = (units.native > 0 || doubt_is_settled) && !prediction.jit;
  return prediction;
}

/// Whether the driver has shown that it takes the code.
bool is_proven(const Load& load) {
  return load.has_found_kernel || (load.result == 0 && load.action != Action::load_library);
}

Prediction predict_for(const Result<Binary>& code, const Load& load, Audience audience) {
  if (!code) return unknown_because(code.error().cause);
  if (code->containers.empty()) return unknown_because("its code is in no format that is known");
  if (load.platforms.empty()) return unknown_because("the driver did not name the GPU");
  Prediction first = predict_on(*code, load.platforms[0], is_proven(load), audience);
  for (std::size_t i = 1; i < load.platforms.size(); ++i) {
    if (!end_alike(first, predict_on(*code, load.platforms[i], is_proven(load), audience))) {
      return unknown_because("it was loaded without a context, and the GPUs differ");
    }
  }
  return first;
}

Prediction predict(const Load& load, CodeFinder& finder, Audience audience) {
  Prediction prediction = predict_for(finder.in_copy(load), load, audience);
  // A copy of a device link lacks the objects, which matter unless its own cubin loads.
  const bool needs_file = load.is_device_link ? !prediction.native : load.copy.size == 0;
  const bool is_cubin = starts_with(load.head, kElfMagic);
  if (needs_file && !load.file.empty() && !(is_cubin && is_proven(load))) {
    prediction = predict_for(finder.in_file(load), load, audience);
  }
  if (!prediction.unknown || !is_proven(load)) return prediction;
  // A bare image can load in one way only.
  if (is_cubin) return {true, {}, {}, {}};
  if (identify(load.head) == Format::ptx || starts_with(trim(load.head), "//")) {
    return {false, LoadCause{"it is PTX, which the driver compiles", {}}, {}, {}};
  }
  return prediction;
}

LoadFailure foreseen_failure(const Assessment& failing) {
  LoadFailure failure;
  failure.cause = {failing.reason, failing.fix};
  failure.sample_kernels = failing.missing_kernels;
  return failure;
}

LoadFailure failure_of(int error, const std::string& name, const Prediction& prediction) {
  const bool is_about_code = error == status::NOT_FOUND || includes(kRefusals, error);
  LoadFailure failure;
  if (prediction.failing && is_about_code) {
    failure = foreseen_failure(*prediction.failing);
  } else if (error == status::NOT_FOUND && !name.empty()) {
    failure.cause.reason = "the code that was loaded holds no kernel of this name";
  } else {
    failure.cause.reason = "the driver gave " + explain_status(error);
  }
  failure.cuda_error = error;
  if (!name.empty()) failure.kernels.push_back(name);
  return failure;
}

std::vector<LoadFailure> failures_of(const Load& load, const Prediction& prediction) {
  std::vector<LoadFailure> failures;
  if (load.result.value_or(0) != 0) failures.push_back(failure_of(*load.result, "", prediction));
  for (const FailedLookup& lookup : load.failed_lookups) {
    // Asking is how a program learns whether code has some variable.
    const bool is_question = lookup.action == Action::get_variable &&
                             lookup.error == status::NOT_FOUND && !prediction.failing;
    if (!is_question) failures.push_back(failure_of(lookup.error, lookup.name, prediction));
  }
  if (failures.empty() && prediction.failing) {
    failures.push_back(foreseen_failure(*prediction.failing));
  }
  return failures;
}

bool is_refused(const Load& load) {
  const auto refuses = [](const FailedLookup& lookup) { return includes(kRefusals, lookup.error); };
  return load.result.value_or(0) != 0 ||
         (!load.has_found_kernel && any(load.failed_lookups, refuses));
}

}  // namespace

Result<Binary> CodeFinder::in_copy(const Load& load) const {
  if (load.copy.size == 0) return missing("no copy of its code could be kept");
  const auto bytes = read_part(copies_path_, load.copy);
  if (!bytes) return bytes.error();
  Result<Binary> code = inspect_buffer(bytes->data(), bytes->size(), load.file);
  // The rules know NVIDIA's libraries by name.
  if (code) code->soname = file_name(load.file.empty() ? load.caller : load.file);
  return code;
}

Result<Binary> CodeFinder::in_file(const Load& load) {
  if (!is_unchanged(load)) return missing("its file was changed or deleted during the run");
  auto known = files_.find(load.file);
  if (known == files_.end()) known = files_.emplace(load.file, inspect_in_order(load.file)).first;
  const Result<Binary>& file = known->second;
  if (!file) return file.error();

  const auto& all = file->containers;
  const auto loaded = std::partition_point(
      all.begin(), all.end(), [&](const Container& other) { return other.offset < load.offset; });
  if (loaded == all.end() || loaded->offset != load.offset) {
    return missing("its file has no container where the code was");
  }
  Binary code;
  code.path = file->path;
  code.format = file->format;
  code.soname = file->soname;
  code.containers.push_back(*loaded);
  code.containers[0].role = load.is_device_link ? Role::linked : Role::registered;
  if (!load.is_device_link) return code;
  for (const Container& container : all) {
    if (container.role == Role::relocatable || container.role == Role::device_runtime) {
      code.containers.push_back(container);
    }
  }
  return code;
}

LoadOutcome judge_load(const Load& load, CodeFinder& finder, Audience audience) {
  Prediction prediction = predict(load, finder, audience);
  LoadOutcome outcome;

  if (is_refused(load)) {
    outcome.counts.fails = 1;
    outcome.failures = failures_of(load, prediction);
    return outcome;
  }
  // A link's result is loaded later, and counted then, so only a JIT counts here.
  if (load.action == Action::add_to_link) prediction = {false, prediction.jit, {}, {}};
  // Code that was compiled to nothing does load; its kernels are what is missing.
  const bool is_refuted = prediction.failing &&
                          prediction.failing->cuda_error != status::NOT_FOUND &&
                          load.action == Action::load_module && load.result == 0;
  if (is_refuted) {
    prediction = unknown_because("the driver took it, although " + prediction.failing->reason);
  }
  outcome.counts.native = prediction.native ? 1 : 0;
  outcome.counts.jit = prediction.jit ? 1 : 0;
  outcome.counts.fails = prediction.failing ? 1 : 0;
  outcome.counts.unknown = prediction.unknown ? 1 : 0;
  outcome.failures = failures_of(load, prediction);
  outcome.jit_cause = std::move(prediction.jit);
  outcome.unknown_cause = std::move(prediction.unknown);
  return outcome;
}

}  // namespace cuprobe
