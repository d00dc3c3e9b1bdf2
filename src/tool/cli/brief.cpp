#include "tool/cli/brief.hpp"

#include <algorithm>
#include <set>

#include "tool/cli/check_text.hpp"

namespace cuprobe::cli {
namespace {

constexpr std::size_t kMostCauses = 6;

bool is_problem(const Detail& detail) { return detail.concern >= Concern::jit; }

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

/// The causes, worst first. `details` are those of the files that belong to no package.
std::vector<Detail> causes_of(const CheckReport& report, std::vector<DetailedFinding> findings,
                              std::vector<Detail> details) {
  std::vector<Detail> causes;
  for (const Failure& failure : failures_of(report)) {
    Detail& detail = causes.emplace_back(detail_of(*failure.explanation));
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
  for (const DetailedFinding& finding : findings) causes.push_back(detail_of(finding));
  for (const CheckedPackage& package : report.packages) {
    // NVIDIA's libraries come with a framework, and nobody but NVIDIA can rebuild them.
    const bool came_along = package.is_nvidias && !report.packages[0].is_nvidias;
    for (const Explanation& explanation : package.explanations) {
      const auto severity = severity_of(explanation);
      if (severity == Severity::error || (explanation.concern == Concern::jit && came_along))
        continue;
      if (explanation.concern < Concern::undecided && has_error(package, report)) continue;
      if (severity == Severity::warning) causes.push_back(detail_of(explanation));
      if (severity == Severity::note)
        causes.push_back({Concern::specialised, explanation.reason + '.'});
    }
  }
  causes.insert(causes.end(), details.begin(), details.end());
  std::stable_sort(causes.begin(), causes.end(),
                   [](const Detail& a, const Detail& b) { return a.concern > b.concern; });
  return causes;
}

void say_causes(const std::vector<Detail>& causes, std::size_t first) {
  const std::size_t end = std::min(causes.size(), kMostCauses);
  for (std::size_t i = first; i < end; ++i) say_detail(causes[i]);
  if (causes.size() > end) say("--verbose gives " + std::to_string(causes.size() - end) + " more.");
}

/// What follows the conclusion where no cause can stand for the answer. Else empty.
std::string first_line_for(const CheckReport& report, const CheckView& view) {
  if (report.conclusion == Conclusion::bad_input || report.comparison) return view.counts;
  if (report.columns.empty()) return ": there is no GPU to check against";
  return "";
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

}  // namespace

void say_brief(const CheckReport& report, const Policy& policy) {
  const CheckView view = view_of(report, policy, false);
  const ListedFiles files(report, false);
  std::vector<Detail> details = file_details(report, files, policy, false);
  const std::vector<Row> table = fleet_table(report, files);
  // The table says as much.
  if (!table.empty())
    details.erase(
        std::remove_if(details.begin(), details.end(),
                       [](const Detail& each) { return each.concern < Concern::specialised; }),
        details.end());
  std::vector<Detail> causes = causes_of(report, findings_of(report), std::move(details));
  if (report.comparison && view.regressions.empty()) causes.clear();

  const std::string fixed = first_line_for(report, view);
  const bool is_one_result =
      report.files.size() * report.columns.size() == 1 && report.packages.empty();
  const bool is_about_all = is_one_result || (report.packages.size() == 1 &&
                                              report.columns.size() == 1 && files.all().empty());
  const bool opens_with_cause =
      fixed.empty() && !causes.empty() &&
      (is_problem(causes[0]) || (is_about_all && causes[0].id.empty() && has_judged_code(report)));
  Cell verdict = view.conclusion;
  if (opens_with_cause && causes[0].concern == Concern::jit && verdict.colour == Colour::good)
    verdict = {"Passed with a warning", Colour::warning};
  if (opens_with_cause) {
    say_detail(causes[0], paint(verdict.text, verdict.colour) + ": ");
  } else {
    say(paint(verdict.text, verdict.colour) +
        (fixed.empty() ? ": " + that_all_runs(report) : fixed) + '.');
  }
  say_comparison(view);
  say_causes(causes, opens_with_cause ? 1 : 0);
  if (!table.empty()) {
    say("");
    say_table(table);
    say("");
  }
  for (const Detail& detail : confirmations(report)) say_detail(detail, "");
  for (const std::string& note : view.notes) say(note);
  const bool assumes_driver =
      std::any_of(report.columns.begin(), report.columns.end(),
                  [](const Column& column) { return !column.platform.driver; });
  if (fixed.empty() && has_judged_code(report) && (!is_one_result || assumes_driver)) {
    say("Judged " + judged_counts(report) +
        (assumes_driver ? ", assuming a driver that is new enough." : "."));
  }
}

void say_brief(const DoctorReport& report, const std::vector<std::string>& machine, bool verbose) {
  std::vector<DetailedFinding> findings = report.findings;
  const auto is_a_packages_verdict = [](const DetailedFinding& each) {
    return each.id == "package_fails" || each.id == "package_needs_jit" ||
           each.id == "package_unknown";
  };
  if (!verbose)
    findings.erase(std::remove_if(findings.begin(), findings.end(), is_a_packages_verdict),
                   findings.end());
  const std::vector<Detail> causes =
      causes_of(verbose ? CheckReport() : report.check, findings, {});
  const bool opens_with_cause = !causes.empty() && is_problem(causes[0]);
  const bool is_usable = report.diagnosis.usable;
  if (opens_with_cause && is_usable) {
    say_detail(causes[0]);
  } else if (opens_with_cause) {
    say_detail(causes[0], paint("CUDA is not usable", Colour::bad) + ": ");
  } else {
    say(is_usable
            ? paint("CUDA is usable", Colour::good) +
                  (has_judged_code(report.check) ? ", and " + that_all_runs(report.check) : "") +
                  '.'
            : paint("CUDA is not usable", Colour::bad) + '.');
  }
  if (verbose) {
    for (std::size_t i = opens_with_cause ? 1 : 0; i < findings.size(); ++i)
      say_detail(detail_of(findings[i], true));
  } else {
    say_causes(causes, opens_with_cause ? 1 : 0);
  }
  for (const std::string& line : machine) say(line);
  for (const std::string& note : report.check.remarks.notes) say(printable(note));
}

}  // namespace cuprobe::cli
