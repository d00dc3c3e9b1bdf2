#include <cuprobe/header.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/verdict.hpp>

#include "compat/fit.hpp"
#include "driver/probe.hpp"
#include "support/lists.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

std::string all_targets(const Summary& summary) {
  std::vector<Target> targets = summary.cubin;
  targets.insert(targets.end(), summary.ptx.begin(), summary.ptx.end());
  targets.insert(targets.end(), summary.lto.begin(), summary.lto.end());
  return join(targets);
}

std::string without_a_gpu(const Summary& summary) {
  if (const std::string targets = all_targets(summary); !targets.empty()) {
    return "compiled for " + targets;
  }
  return summary.unknown ? "device code unknown: " + printable(*summary.unknown) : "no device code";
}

std::string on_a_gpu(const Binary& binary, const Platform& platform) {
  const Assessment result = assess(binary, platform);
  const Summary summary = summarize(binary);
  const auto fits = [&](const Target& target) { return fit(target, platform.gpu) != Fit::no; };
  const std::string built =
      cat("compiled for ", summary.cubin.empty() ? all_targets(summary) : join(summary.cubin),
          any(summary.cubin, fits) ? "" : ", NOT " + sm_name(platform.gpu));
  switch (result.verdict) {
    case Verdict::native: return "compiled for " + join(result.selected);
    case Verdict::jit:
      return cat("WARNING: ", built, ": ", result.units.native > 0 ? "partly " : "",
                 "running via PTX JIT",
                 platform.jit.forced_by ? ", forced by " + *platform.jit.forced_by : "");
    case Verdict::partial:
      if (result.general != Verdict::native) return cat("WARNING: ", built, ": ", result.reason);
      return cat("compiled for ", join(result.selected), "; ", count_of(result.units.fails, "unit"),
                 " for other GPUs");
    case Verdict::fails: {
      std::string_view reason = result.reason;  // Without what `built` has just said.
      consume(reason,
              cat("built for ", join(summary.cubin), ", not ", sm_name(platform.gpu), ", and "));
      return cat("ERROR: ", built, ": kernels will fail to load; ", reason);
    }
    case Verdict::no_device_code: return "no device code";
    case Verdict::unknown: break;
  }
  return "unknown whether it runs: " + result.reason;
}

std::optional<Platform> platform_in(const Machine& machine) {
  return machine.devices.empty() ? std::nullopt : platform_of(machine.devices[0], machine.driver);
}

}  // namespace

std::string header_line(const Result<Binary>& code, const ProbeOptions& options) {
  const Machine machine = probe_current(options);
  const auto platform = platform_in(machine);
  const std::string verdict = !code      ? cat("device code unknown: ", code.error())
                              : platform ? on_a_gpu(*code, *platform)
                                         : without_a_gpu(summarize(*code));
  return cat(machine.devices.empty() ? to_string(machine.driver) : to_string(machine.devices[0]),
             " [", verdict, ']');
}

std::string header_line(const ProbeOptions& options) {
  return header_line(inspect_self(), options);
}

bool runs_natively(const ProbeOptions& options) {
  const auto platform = platform_in(probe_current(options));
  if (!platform) return false;
  const auto self = inspect_self();
  return self && runs_natively(*self, *platform);
}

}  // namespace cuprobe
