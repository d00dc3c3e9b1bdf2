// Words the loads of a run, and fits them on a screen with its causes.
#include "tool/present/run_page.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <cuprobe/doctor.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/demangle.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/present/messages.hpp"
#include "tool/present/names.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kScreenLines = 24;
constexpr std::size_t kNamedKernels = 3;
constexpr std::size_t kLongestName = 160;
constexpr std::size_t kMostJitFiles = 3;

std::string duration_of(double milliseconds) {
  const auto tenths = [](double value) {
    const auto count = std::llround(value * 10);
    return cat(count / 10, '.', count % 10);
  };
  if (milliseconds >= 1000) return tenths(milliseconds / 1000) + " s";
  return milliseconds < 10 ? tenths(milliseconds) + " ms" : cat(std::llround(milliseconds), " ms");
}

std::string names_of(const std::vector<std::string>& kernels) {
  std::vector<std::string> names(kernels.size());
  for (std::size_t i = 0; i < std::min(kernels.size(), kNamedKernels + 1); ++i) {
    names[i] = demangle(kernels[i]);
    if (names[i].size() > kLongestName) names[i].replace(kLongestName, names[i].size(), "...");
  }
  return first_few(names, kNamedKernels);
}

/// Whether the loads are what one of NVIDIA's libraries always does, and so are left to the JSON.
bool is_routine(const LoadedCode& code, int exit_status) {
  constexpr double kSmallJitMs = 1000;
  // A lack of memory, or of the PTX compiler, may well be why a command failed.
  const auto is_unexpected = [](const LoadFailure& failure) {
    const int error = failure.cuda_error.value_or(status::NOT_FOUND);
    return error != status::NOT_FOUND && error != status::NO_BINARY_FOR_GPU;
  };
  return code.is_served_library && code.jit_ms <= kSmallJitMs * code.loads.jit &&
         (exit_status == 0 || !any(code.failures, is_unexpected));
}

std::size_t total_of(const UnitCounts& loads) {
  return loads.native + loads.jit + loads.fails + loads.unknown;
}

std::string why_nothing_loaded(const RunReport& report, bool has_cause) {
  if (!report.blind_spots.empty()) {
    return "could not watch all of the run, and saw no device code loaded";
  }
  std::string nothing =
      cat("no device code was loaded", report.exit_status == 0 ? ", so only the CPU was used" : "");
  if (has_cause || report.init_result == 0) return nothing;
  if (!report.init_result) return nothing + ": the CUDA driver was not initialised";
  return cat(nothing, ": cuInit gave ", explain_status(*report.init_result));
}

std::string summary_of(const RunReport& report, bool has_cause) {
  if (report.start_error) {
    return cat(report.command.at(0), " could not be started: ", *report.start_error);
  }
  const UnitCounts& all = report.loads;
  if (total_of(all) == 0) return why_nothing_loaded(report, has_cause);
  const std::string seen =
      cat(report.blind_spots.empty() ? "" : "could not watch all of the run; saw ",
          count_of(total_of(all), "load"), " of device code");
  double jit_ms = 0;
  UnitCounts shown;
  for (const LoadedCode& code : report.modules) {
    if (is_routine(code, report.exit_status)) continue;
    jit_ms += code.jit_ms;
    shown.jit += code.loads.jit;
    shown.fails += code.loads.fails;
    shown.unknown += code.loads.unknown;
  }
  const std::size_t routine = total_of(all) - all.native - total_of(shown);
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, const std::string& what) {
    if (count > 0) parts.push_back(cat(count, what));
  };
  add(shown.fails, " failed");
  add(shown.jit, cat(" through JIT (", duration_of(jit_ms), ')'));
  add(shown.unknown, " unknown");
  const std::string within = " within NVIDIA's own libraries";
  if (parts.empty()) return cat(seen, ", all native", routine > 0 ? " or" + within : "");
  add(all.native, " native");
  add(routine, within);
  return cat(seen, ": ", join(parts));
}

/// The words for the loads of one file.
struct LoadWords {
  const LoadedCode& code;
  const std::string& working_folder;

  std::string subject() const {
    if (code.package) return cat(*code.package, ' ', code.package_version.value_or(""));
    if (code.path) return std::string(file_name(*code.path));
    return code.caller ? cat("code that ", file_name(*code.caller), " made") : "code in no file";
  }
  std::string place() const {
    if (code.path) return shown_path(*code.path, working_folder);
    return cat("code in no file",
               code.caller ? ", loaded by " + shown_path(*code.caller, working_folder) : "");
  }

  Message message(FindingId of_package, FindingId of_program, Severity severity,
                  const std::string& predicate, const LoadCause& cause) const {
    Message message = saying(subject() + predicate, {cat(place(), ": ", cause.reason, '.')}, "");
    message.id = to_string(code.package ? of_package : of_program);
    message.severity = severity;
    message.package = code.package;
    if (cause.fix) message.help = as_sentence(cause.fix->text);
    if (cause.fix && cause.fix->add) {
      message.more_help = {cat("Add ", cause.fix->add->nvcc, " to nvcc's flags.")};
    }
    return message;
  }

  Message on_failure(const LoadFailure& failure) const {
    Message told =
        message(FindingId::package_fails, FindingId::program_fails, Severity::error,
                " failed to load, with " + status_name(*failure.cuda_error), failure.cause);
    if (!failure.kernels.empty()) {
      told.evidence.push_back(cat("The program asked it for ", names_of(failure.kernels), '.'));
    } else if (!failure.sample_kernels.empty()) {
      told.evidence.push_back(cat("It holds ", names_of(failure.sample_kernels), '.'));
    }
    return told;
  }

  Message on_jit() const {
    return message(FindingId::package_needs_jit, FindingId::program_needs_jit, Severity::warning,
                   cat(" ran through a JIT, which took ", duration_of(code.jit_ms), " for ",
                       count_of(code.loads.jit, "load")),
                   *code.jit_cause);
  }

  /// Other libraries than NVIDIA's too look up kernels that they expect to be missing.
  std::string on_harmless(const LoadFailure& failure) const {
    if (!failure.cuda_error) {
      return cat("Code that cannot load was not used, in ", place(), ": ", failure.cause.reason,
                 '.');
    }
    return cat("The program went on after ", status_name(*failure.cuda_error),
               failure.kernels.empty() ? "" : " for " + names_of(failure.kernels), ", in ", place(),
               ": ", failure.cause.reason, '.');
  }
};

/// A failed load goes first, unless a cause for its package is known and only gains its evidence.
void add_failed_loads(const std::vector<LoadWords>& files, std::vector<Message>& causes) {
  std::vector<Message> failures;
  std::set<const Message*> confirmed;
  for (const LoadWords& file : files) {
    for (const LoadFailure& failure : file.code.failures) {
      if (!failure.cuda_error) continue;
      Message told = file.on_failure(failure);
      Message* known = find_first(causes, [&](const Message& cause) {
        return cause.id == told.id && told.package &&
               (cause.package == told.package || includes(cause.affects, *told.package));
      });
      if (known == nullptr) {
        failures.push_back(std::move(told));
      } else if (confirmed.insert(known).second) {
        known->evidence.push_back(cat(
            "In this run, ", file_name(file.place()), " gave ", status_name(*failure.cuda_error),
            failure.kernels.empty() ? "" : " for " + names_of(failure.kernels), '.'));
      }
    }
  }
  causes.insert(causes.begin(), failures.begin(), failures.end());
}

/// The file that cost most is told in full.
void add_jit(std::vector<const LoadWords*> files, std::vector<Message>& causes) {
  std::stable_sort(files.begin(), files.end(),
                   [](const auto* a, const auto* b) { return a->code.jit_ms > b->code.jit_ms; });
  Message& told = causes.emplace_back(files[0]->on_jit());
  std::vector<std::string> costs;
  for (std::size_t i = 1; i < files.size(); ++i) {
    told.affects.push_back(files[i]->place());
    costs.push_back(
        cat(file_name(files[i]->place()), " (", duration_of(files[i]->code.jit_ms), ')'));
  }
  if (!costs.empty()) {
    told.evidence.push_back(cat("The same goes for ", first_few(costs, kMostJitFiles), '.'));
  }
}

/// Drops the least important lines first, but keeps the first of each kind.
void fit_on_screen(Page& page, std::vector<std::string> gaps, std::vector<std::string> remarks) {
  std::size_t dropped = 0;
  for (;; ++dropped) {
    if (page.causes.size() + gaps.size() + remarks.size() < kScreenLines) {
      page.notes = gaps;
      add_all(remarks, page.notes);
      if (dropped > 0) page.notes.push_back(cat("--json has ", dropped, " more."));
      const std::string text = to_text(page);
      if (static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n')) <= kScreenLines) {
        return;
      }
    }
    if (remarks.size() > 1) {
      remarks.pop_back();
    } else if (gaps.size() > 2) {
      gaps.pop_back();
    } else if (page.causes.size() > 1) {
      // A JIT is told last, and stays.
      page.causes.erase(
          page.causes.end() -
          (page.causes.size() > 2 && page.causes.back().severity != page.causes[0].severity ? 2
                                                                                            : 1));
    } else {
      return;
    }
  }
}

}  // namespace

Page run_page(const RunReport& report, std::vector<Message> causes,
              const std::string& working_folder) {
  // Beside an error, what only may be the cause would mislead.
  const Severity gravest = causes.empty() ? Severity::note : causes[0].severity;
  remove_where(causes, [&](const Message& each) {
    return each.severity == Severity::note || each.severity > gravest;
  });
  const bool has_cause = !causes.empty();

  std::vector<LoadWords> files;
  for (const LoadedCode& code : report.modules) {
    if (!is_routine(code, report.exit_status)) files.push_back({code, working_folder});
  }
  std::vector<const LoadWords*> jit_files;
  std::vector<std::string> gaps, remarks;
  for (const BlindSpot& spot : report.blind_spots) {
    gaps.push_back(
        cat("Not watched: ", spot.path ? shown_path(*spot.path, working_folder) + ": " : "",
            spot.reason, '.'));
  }
  for (const LoadWords& file : files) {
    if (file.code.jit_cause) jit_files.push_back(&file);
    if (file.code.unknown_cause) {
      gaps.push_back(cat("Unknown: ", count_of(file.code.loads.unknown, "load"), " of ",
                         file.place(), ": ", *file.code.unknown_cause, '.'));
    }
    for (const LoadFailure& failure : file.code.failures) {
      if (!failure.cuda_error || report.exit_status == 0) {
        remarks.push_back(file.on_harmless(failure));
      }
    }
  }
  if (report.exit_status != 0) add_failed_loads(files, causes);
  if (!jit_files.empty()) add_jit(jit_files, causes);

  Page page;
  page.causes = std::move(causes);
  page.summary = "cuprobe: " + summary_of(report, has_cause);
  fit_on_screen(page, std::move(gaps), std::move(remarks));
  return page;
}

}  // namespace cuprobe
