#include <cmath>

#include <cuprobe/run.hpp>

#include "core/seam.hpp"

namespace cuprobe {
namespace {

// The share of each section, all of which together fit the screen.
constexpr std::size_t kFailures = 1;
constexpr std::size_t kFindings = 1;
constexpr std::size_t kJitFiles = 3;
constexpr std::size_t kGaps = 2;
constexpr std::size_t kRemarks = 2;
constexpr std::size_t kScreenLines = 24;

constexpr std::size_t kNamedKernels = 3;
constexpr std::size_t kLongestName = 160;

/// Entries of one kind, each of one line or several.
struct Section {
  const char* noun;
  std::size_t shown;  ///< At least; more where the screen has room.
  std::vector<std::string> entries = {};

  std::string text() const {
    std::string text;
    for (std::size_t i = 0; i < std::min(shown, entries.size()); ++i) text += entries[i];
    if (entries.size() <= shown) return text;
    return cat(text, "and ", count_of(entries.size() - shown, cat("more ", noun)), '\n');
  }
};

std::string duration_of(double milliseconds) {
  const auto tenths = [](double value) {
    const auto count = std::llround(value * 10);
    return cat(count / 10, '.', count % 10);
  };
  if (milliseconds >= 1000) return tenths(milliseconds / 1000) + " s";
  return milliseconds < 10 ? tenths(milliseconds) + " ms" : cat(std::llround(milliseconds), " ms");
}

std::string origin_of(const LoadedCode& code) {
  std::string text = code.path.value_or("code in no file");
  if (code.caller) text += ", loaded by " + *code.caller;
  if (code.package) text += cat(" (", *code.package, ' ', code.package_version.value_or(""), ')');
  return printable(text);
}

std::string names_of(const std::vector<std::string>& kernels) {
  std::vector<std::string> names(kernels.size());
  for (std::size_t i = 0; i < std::min(kernels.size(), kNamedKernels + 1); ++i) {
    names[i] = demangle(kernels[i]);
    if (names[i].size() > kLongestName) names[i].replace(kLongestName, names[i].size(), "...");
  }
  return printable(first_few(names, kNamedKernels));
}

std::string what_failed(const LoadFailure& failure) {
  std::string what = names_of(failure.kernels);
  if (what.empty()) {
    const bool has_samples = !failure.sample_kernels.empty();
    what = has_samples ? "the code of " + names_of(failure.sample_kernels) : "a load";
  }
  return cat(what, ", with ", status_name(*failure.cuda_error));
}

std::string lines_of(const LoadCause& cause) {
  std::string text = cat("  cause: ", cause.reason, '\n');
  if (!cause.fix) return text;
  const std::string flags = cause.fix->add ? cat(" (nvcc ", cause.fix->add->nvcc, ')') : "";
  return cat(text, "  fix: ", printable(cause.fix->text), flags, '\n');
}

/// Whether a file's loads are left to the JSON.
bool is_own_affair(const LoadedCode& code, int exit_status) {
  constexpr double kSmallJitMs = 1000;
  // A lack of memory, or of the PTX compiler, may well be why a command failed.
  const auto is_unexpected = [](const LoadFailure& failure) {
    const int error = failure.cuda_error.value_or(status::NOT_FOUND);
    return error != status::NOT_FOUND && error != status::NO_BINARY_FOR_GPU;
  };
  return is_served_library(code) && code.jit_ms <= kSmallJitMs * code.loads.jit &&
         (exit_status == 0 || !any(code.failures, is_unexpected));
}

std::size_t total_of(const UnitCounts& loads) {
  return loads.native + loads.jit + loads.fails + loads.unknown;
}

std::string why_nothing_loaded(const RunReport& report) {
  std::string nothing = "no device code was loaded";
  if (report.exit_status == 0) nothing += ", so only the CPU was used";
  if (!report.blind_spots.empty())
    nothing = "could not watch all of the run, and saw no device code loaded";
  if (const auto findings = findings_of(report);
      !findings.empty() && findings[0].severity != Severity::note) {
    const bool is_certain = findings[0].severity == Severity::error;
    return cat(nothing, is_certain ? ": " : ". A possible cause: ", printable(findings[0].cause));
  }
  if (!report.blind_spots.empty() || report.init_result == 0) return nothing;
  if (!report.init_result) return nothing + ": the CUDA driver was not initialised";
  return cat(nothing, ": cuInit gave ", explain_status(*report.init_result));
}

/// `report` has only the modules that are shown, and the loads of all.
std::string summary_of(const RunReport& report, const UnitCounts& left_out) {
  if (report.start_error) {
    return printable(cat(report.command.at(0), " could not be started: ", *report.start_error));
  }
  const UnitCounts& all = report.loads;
  if (total_of(all) == 0) return why_nothing_loaded(report);
  const std::string seen =
      cat(report.blind_spots.empty() ? "" : "could not watch all of the run; saw ",
          count_of(total_of(all), "load"), " of device code");
  double jit_ms = 0;
  for (const LoadedCode& code : report.modules) jit_ms += code.jit_ms;
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, const std::string& what) {
    if (count > 0) parts.push_back(cat(count, what));
  };
  add(all.fails - left_out.fails, " failed");
  add(all.jit - left_out.jit, cat(" through JIT (", duration_of(jit_ms), ')'));
  add(all.unknown - left_out.unknown, " unknown");
  const std::string nvidias = " within NVIDIA's own libraries";
  if (parts.empty())
    return cat(seen, ", all native", total_of(left_out) > 0 ? " or" + nvidias : "");
  add(all.native, " native");
  add(total_of(left_out), nvidias);
  return cat(seen, ": ", join(parts));
}

Section causes_of(const RunReport& report) {
  Section section{"finding", kFindings};
  const std::vector<DetailedFinding> findings = findings_of(report);
  for (const DetailedFinding& finding : findings) {
    if (finding.severity == Severity::note || finding.severity > findings[0].severity) break;
    section.entries.push_back(
        cat(finding.severity, " [", finding.id, "] ", printable(finding.cause),
            "\n  evidence: ", printable(finding.evidence), "\n  fix: ", printable(finding.fix),
            finding.command ? "\n  run: " + *finding.command : "", '\n'));
  }
  return section;
}

Section failures_of(const RunReport& report) {
  Section section{"failure", kFailures};
  if (report.exit_status == 0) return section;
  for (const LoadedCode& code : report.modules) {
    for (const LoadFailure& failure : code.failures) {
      if (!failure.cuda_error) continue;
      section.entries.push_back(cat("failed: ", what_failed(failure), "\n  in: ", origin_of(code),
                                    '\n', lines_of(failure.cause)));
    }
  }
  return section;
}

/// The cause is given for the file that cost most.
Section jit_of(const RunReport& report) {
  std::vector<const LoadedCode*> order;
  for (const LoadedCode& code : report.modules) {
    if (code.jit_cause) order.push_back(&code);
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const auto* a, const auto* b) { return a->jit_ms > b->jit_ms; });
  Section section{"file", kJitFiles};
  for (const LoadedCode* code : order) {
    section.entries.push_back(cat("JIT: ", duration_of(code->jit_ms), " for ",
                                  count_of(code->loads.jit, "load"), " of ", origin_of(*code), '\n',
                                  code == order[0] ? lines_of(*code->jit_cause) : ""));
  }
  return section;
}

Section gaps_of(const RunReport& report) {
  Section section{"gap", kGaps};
  for (const BlindSpot& spot : report.blind_spots) {
    const std::string path = spot.path ? printable(*spot.path) + ": " : "";
    section.entries.push_back(cat("not watched: ", path, spot.reason, '\n'));
  }
  for (const LoadedCode& code : report.modules) {
    if (!code.unknown_cause) continue;
    section.entries.push_back(cat("unknown: ", count_of(code.loads.unknown, "load"), " of ",
                                  origin_of(code), ": ", printable(*code.unknown_cause), '\n'));
  }
  return section;
}

/// Other libraries too look up kernels that they expect to be missing, and load code for other
/// GPUs.
Section remarks_of(const RunReport& report) {
  Section section{"remark", kRemarks};
  for (const LoadedCode& code : report.modules) {
    for (const LoadFailure& failure : code.failures) {
      if (failure.cuda_error && report.exit_status != 0) continue;
      const std::string what = failure.cuda_error ? cat("the program went on after the failure of ",
                                                        what_failed(failure), ", in ")
                                                  : "code that cannot load was not used, in ";
      section.entries.push_back(
          cat("remark: ", what, origin_of(code), ": ", failure.cause.reason, '\n'));
    }
  }
  return section;
}

}  // namespace

std::string to_string(const RunReport& report) {
  RunReport shown = report;
  UnitCounts left_out;  // Less the native ones.
  remove_where(shown.modules, [&](const LoadedCode& code) {
    if (!is_own_affair(code, report.exit_status)) return false;
    left_out.jit += code.loads.jit;
    left_out.fails += code.loads.fails;
    left_out.unknown += code.loads.unknown;
    return true;
  });
  std::vector sections{failures_of(shown), causes_of(shown), jit_of(shown), gaps_of(shown),
                       remarks_of(shown)};
  const std::string summary = cat("cuprobe: ", summary_of(shown, left_out), '\n');
  const auto whole = [&] {
    std::string text = summary;
    for (const Section& section : sections) text += section.text();
    return text;
  };
  const auto fits = [](const std::string& text) {
    return static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n')) <= kScreenLines;
  };
  // The room that is left goes to the most important section first.
  for (Section& section : sections) {
    while (section.shown < section.entries.size()) {
      ++section.shown;
      if (fits(whole())) continue;
      --section.shown;
      break;
    }
  }
  return whole();
}

}  // namespace cuprobe
