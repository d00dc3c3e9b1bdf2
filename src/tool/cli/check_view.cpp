#include "tool/cli/check_view.hpp"

#include <set>

namespace cuprobe::cli {
namespace {

constexpr std::size_t kMaxDetails = 6;
constexpr std::size_t kMaxRegressions = 20;

Detail detail_of(const Explanation& explanation) {
  Detail detail{explanation.concern, explanation.reason + '.'};
  if (!explanation.fix) return detail;
  detail.fixes = {explanation.fix->text};
  detail.command = command_of(explanation);
  detail.flags = explanation.fix->add;
  return detail;
}

/// A note is one line, unless it is wanted whole.
Detail detail_of(const DetailedFinding& finding, bool whole) {
  constexpr Concern kBySeverity[] = {Concern::rejected, Concern::jit, Concern::specialised};
  Detail detail{kBySeverity[static_cast<std::size_t>(finding.severity)], printable(finding.cause),
                finding.id};
  if (finding.severity == Severity::note && !whole) return detail;
  detail.evidence = printable(finding.evidence);
  detail.fixes = {printable(finding.fix)};
  detail.command = finding.command;
  return detail;
}

/// A package's failure, and the packages that fail for the same kind of cause on the same GPUs.
struct Failure {
  const CheckedPackage* package;
  const Explanation* explanation;
  std::optional<Cause> cause;
  std::set<std::size_t> columns;
  std::vector<std::string> followers{};

  bool is_the_drivers() const { return cause && lies_with_driver(*cause); }
};

std::vector<Failure> failures_of(const CheckReport& report) {
  std::vector<Failure> failures;
  for (const CheckedPackage& package : report.packages) {
    for (const Explanation& explanation : package.explanations) {
      if (explanation.concern != Concern::rejected) continue;
      const Failure own{&package,
                        &explanation,
                        package.outcomes[explanation.columns[0]].cause,
                        {explanation.columns.begin(), explanation.columns.end()}};
      const auto leader =
          std::find_if(failures.begin(), failures.end(), [&](const Failure& earlier) {
            if (earlier.package == &package)
              return earlier.cause == own.cause && own.is_the_drivers();
            return earlier.is_the_drivers() == own.is_the_drivers() &&
                   std::includes(earlier.columns.begin(), earlier.columns.end(),
                                 own.columns.begin(), own.columns.end());
          });
      if (leader == failures.end()) {
        failures.push_back(own);
      } else if (leader->package == &package) {
        leader->columns.insert(own.columns.begin(), own.columns.end());
      } else if (leader->followers.empty() ||
                 leader->followers.back() != printable(package.package.name)) {
        leader->followers.push_back(printable(package.package.name));
      }
    }
  }
  return failures;
}

/// A newer driver, or the framework's other build, also mends the compilers that came with it.
bool follows_from(const Failure& failure, const DetailedFinding& finding) {
  if (finding.id == "compiler_too_new" && failure.is_the_drivers()) return true;
  return finding.id.rfind("compiler_", 0) == 0 && command_of(*failure.explanation).has_value();
}

/// The packages that do not pass. Takes what follows from them out of `findings`.
std::vector<Detail> grouped_failures(const CheckReport& report,
                                     std::vector<DetailedFinding>& findings) {
  std::vector<Detail> details;
  for (const Failure& failure : failures_of(report)) {
    Detail& detail = details.emplace_back(detail_of(*failure.explanation));
    const auto rest =
        std::remove_if(findings.begin(), findings.end(),
                       [&](const DetailedFinding& each) { return follows_from(failure, each); });
    if (!failure.followers.empty())
      detail.also.push_back(counted(failure.followers.size(), "more package") + " (" +
                            some_of(failure.followers) + ')');
    if (rest != findings.end())
      detail.also.push_back(counted(findings.end() - rest, "run-time compiler"));
    findings.erase(rest, findings.end());
  }
  return details;
}

/// Worst first. `others` are those of the files that belong to no package.
std::vector<Detail> details_of(const CheckReport& report, std::vector<DetailedFinding> findings,
                               const std::vector<Detail>& others, bool verbose) {
  std::vector<Detail> details =
      verbose ? std::vector<Detail>() : grouped_failures(report, findings);
  for (const DetailedFinding& finding : findings) details.push_back(detail_of(finding, verbose));
  for (const CheckedPackage& package : report.packages) {
    for (const Explanation& explanation : package.explanations) {
      if (explanation.concern < Concern::undecided && has_error(package, report)) continue;
      const auto severity = severity_of(explanation);
      const bool is_own_affair = explanation.concern == Concern::jit && came_along(package, report);
      if (verbose || (severity == Severity::warning && !is_own_affair)) {
        details.push_back(detail_of(explanation));
      } else if (severity == Severity::note) {
        details.push_back({Concern::specialised, explanation.reason + '.'});
      }
    }
  }
  details.insert(details.end(), others.begin(), others.end());
  std::stable_sort(details.begin(), details.end(),
                   [](const Detail& a, const Detail& b) { return a.concern > b.concern; });
  return details;
}

void cut_to_fit(CheckView& view, bool verbose) {
  if (verbose || view.details.size() <= kMaxDetails) return;
  const std::size_t left_out = view.details.size() - kMaxDetails;
  view.details.resize(kMaxDetails);
  view.details.push_back(
      {Concern::native, "--verbose gives " + std::to_string(left_out) + " more."});
}

void open_with_first_detail(CheckView& view) {
  view.answer = view.details.front();
  view.details.erase(view.details.begin());
}

std::string signed_size(const SizeChange& size) {
  if (size.bytes_now == size.bytes_before) return "0";
  if (size.bytes_now > size.bytes_before)
    return '+' + format_bytes(size.bytes_now - size.bytes_before);
  return '-' + format_bytes(size.bytes_before - size.bytes_now);
}

void add_comparison(const CheckReport& report, bool verbose, CheckView& view) {
  const Comparison& comparison = *report.comparison;
  for (const Regression& regression : comparison.regressions) {
    if (!verbose && view.regressions.size() == kMaxRegressions) {
      const std::size_t rest = comparison.regressions.size() - kMaxRegressions;
      view.regressions.push_back(std::to_string(rest) + " more; see --verbose");
      break;
    }
    const std::string on =
        regression.column ? " on " + column_name(report, *regression.column) : "";
    view.regressions.push_back(printable(regression.subject) + on + ": " +
                               printable(regression.change));
  }
  if (comparison.sizes.empty()) return;
  view.sizes.push_back({{"target"}, {"baseline"}, {"now"}, {"change"}});
  for (const SizeChange& size : comparison.sizes) {
    view.sizes.push_back({printable(size.target), format_bytes(size.bytes_before),
                          format_bytes(size.bytes_now), signed_size(size)});
  }
}

bool has_judged_code(const CheckReport& report) {
  const auto has_code = [](const CheckedFile& file) {
    return concern_of(file) != Concern::no_device_code;
  };
  return !report.columns.empty() &&
         (!report.packages.empty() ||
          std::any_of(report.files.begin(), report.files.end(), has_code));
}

std::string judged_counts(const CheckReport& report) {
  const std::size_t files =
      std::count_if(report.files.begin(), report.files.end(), [](const CheckedFile& file) {
        return !file.package && concern_of(file) != Concern::no_device_code;
      });
  std::vector<std::string> parts;
  if (!report.packages.empty()) parts.push_back(counted(report.packages.size(), "package"));
  if (files > 0 || parts.empty()) parts.push_back(counted(files, "file"));
  const std::size_t without = report.remarks.files_without_code;
  return listed(parts, " and ") + " with device code" +
         (without > 0 ? " (" + counted(without, "file") + " without)" : "");
}

std::string that_all_runs(const CheckReport& report) {
  if (!has_judged_code(report))
    return "there is no device code in " + counted(report.remarks.files_without_code, "file");
  std::vector<std::string> gpus;
  for (const Column& column : report.columns) {
    if (std::find(gpus.begin(), gpus.end(), printable(column.label)) == gpus.end())
      gpus.push_back(printable(column.label));
  }
  const auto& packages = report.packages;
  const auto chosen = std::find_if(packages.begin(), packages.end(),
                                   [](const CheckedPackage& each) { return !each.is_nvidias; });
  if (chosen == packages.end()) return "the device code runs on the " + some_of(gpus, 4);
  const std::string title = printable(chosen->package.name + ' ' + chosen->package.version);
  const bool is_alone = chosen->files.size() == report.files.size();
  return title + (is_alone ? " runs" : " and the other device code run") + " on the " +
         some_of(gpus, 4);
}

Cell conclusion_of(const CheckReport& report) {
  switch (report.conclusion) {
    case Conclusion::passed:
      return has_judged_code(report) ? Cell("Passed", Colour::good) : Cell("Nothing was judged");
    case Conclusion::failed: return {"Did not pass", Colour::bad};
    case Conclusion::bad_input: return {"Some input could not be read", Colour::bad};
    case Conclusion::undecided: break;
  }
  return {"Could not tell", Colour::warning};
}

/// The answer where no cause stands for it.
std::string summary_of(const CheckReport& report) {
  if (report.columns.empty()) return "there is no GPU to check against";
  if (report.comparison && report.conclusion != Conclusion::bad_input) {
    const std::size_t worse = report.comparison->regressions.size();
    return (worse > 0 ? counted(worse, "result") : "nothing has") + " got worse since the baseline";
  }
  const bool all_runs = report.conclusion == Conclusion::passed || !has_judged_code(report);
  return all_runs && report.conclusion != Conclusion::bad_input ? that_all_runs(report)
                                                                : judged_counts(report);
}

}  // namespace

CheckView view_of(const CheckReport& report, const Policy& policy, Form form) {
  const bool verbose = form == Form::verbose;
  const ListedFiles files(report, verbose);
  CheckView view{conclusion_of(report), {Concern::native, summary_of(report) + '.'}};
  view.table =
      form == Form::brief ? fleet_table(report, files) : verdict_table(report, files, verbose);
  if (form != Form::brief) view.place = printable(files.place());
  if (report.comparison) add_comparison(report, verbose, view);
  if (form != Form::brief || !report.comparison || !view.regressions.empty()) {
    view.details = details_of(report, findings_of(report),
                              file_details(report, files, policy, verbose), verbose);
  }

  const bool is_plain =
      !report.comparison && !report.columns.empty() && report.conclusion != Conclusion::bad_input;
  const bool is_one_result = report.columns.size() == 1 &&
                             report.packages.size() + files.all().size() == 1 &&
                             has_judged_code(report);
  if (is_plain && !view.details.empty() &&
      (view.details[0].concern >= Concern::jit || (is_one_result && view.details[0].id.empty()))) {
    open_with_first_detail(view);
    if (view.answer.concern == Concern::jit && view.conclusion.colour == Colour::good)
      view.conclusion = {"Passed with a warning", Colour::warning};
  }
  cut_to_fit(view, verbose);
  for (Detail& detail : confirmations(report)) view.details.push_back(std::move(detail));
  for (const std::string& note : report.remarks.notes) view.notes.push_back(printable(note));
  const bool assumes_driver =
      std::any_of(report.columns.begin(), report.columns.end(),
                  [](const Column& column) { return !column.platform.driver; });
  if (is_plain && has_judged_code(report) && (report.files.size() > 1 || assumes_driver)) {
    view.notes.push_back("Judged " + judged_counts(report) +
                         (assumes_driver ? ", assuming a driver that is new enough." : "."));
  }
  return view;
}

CheckView view_of(const DoctorReport& report, Form form) {
  const bool verbose = form == Form::verbose;
  std::vector<DetailedFinding> findings;
  std::copy_if(report.findings.begin(), report.findings.end(), std::back_inserter(findings),
               [](const DetailedFinding& each) {
                 return each.id != "package_fails" && each.id != "package_needs_jit" &&
                        each.id != "package_unknown";
               });
  const bool is_usable = report.diagnosis.usable;
  CheckView view{is_usable ? Cell("CUDA is usable", Colour::good)
                           : Cell("CUDA is not usable", Colour::bad)};
  view.details = details_of(report.check, findings, {}, verbose);
  if (!view.details.empty() && view.details[0].concern >= Concern::jit) {
    open_with_first_detail(view);
    if (is_usable) view.conclusion = {};
  } else {
    view.answer.text =
        has_judged_code(report.check)
            ? that_all_runs(report.check) + '.'
            : "the driver shows " + counted(report.diagnosis.machine.devices.size(), "GPU") + '.';
  }
  cut_to_fit(view, verbose);
  for (const std::string& note : report.check.remarks.notes) view.notes.push_back(printable(note));
  return view;
}

}  // namespace cuprobe::cli
