#include "tool/cli/check_view.hpp"

#include <algorithm>
#include <map>

namespace cuprobe::cli {
namespace {

constexpr std::size_t kMaxDetails = 6;
constexpr std::size_t kMaxRegressions = 20;

/// NVIDIA's libraries are installed along with a framework, and always hold code for other GPUs.
bool goes_without_saying(const CheckedPackage& package, const Explanation& explanation,
                         const CheckReport& report) {
  if (!package.is_nvidias || report.packages.size() == 1) return false;
  if (explanation.concern == Concern::jit) {
    return concern_of(report.packages[0]) == Concern::rejected;
  }
  const auto loads_in_part = [&](std::size_t file) {
    const UnitCounts& units = report.files[file].outcomes[explanation.columns[0]].assessment.units;
    return units.native + units.jit > 0;
  };
  return explanation.concern == Concern::specialised &&
         std::all_of(package.files.begin(), package.files.end(), loads_in_part);
}

void add_package_details(const CheckReport& report, bool verbose, CheckView& view) {
  for (const CheckedPackage& package : report.packages) {
    for (const Explanation& explanation : package.explanations) {
      if (explanation.concern >= Concern::undecided) {
        view.culprits.push_back(detail_of(explanation));
      } else if (!has_error(package, report) &&
                 (verbose || !goes_without_saying(package, explanation, report))) {
        view.details.push_back(detail_of(explanation));
      }
    }
  }
}

/// Keeps the worst, and returns how many were left out.
std::size_t keep_worst(std::vector<Detail>& details, bool verbose) {
  std::stable_sort(details.begin(), details.end(),
                   [](const Detail& a, const Detail& b) { return a.concern > b.concern; });
  const std::size_t left_out = verbose ? 0 : details.size() - std::min(details.size(), kMaxDetails);
  details.resize(details.size() - left_out);
  return left_out;
}

bool has_cell(const std::vector<Row>& table, std::string_view start) {
  return std::any_of(table.begin(), table.end(), [&](const Row& row) {
    return std::any_of(row.begin() + 1, row.end(),
                       [&](const Cell& cell) { return cell.text.rfind(start, 0) == 0; });
  });
}

void add_hints(std::size_t left_out, CheckView& view) {
  if (left_out > 0) view.hints.push_back("--verbose gives " + std::to_string(left_out) + " more.");
  if (has_cell(view.table, "limited")) {
    view.hints.emplace_back(
        "\"limited\" passes: the core loads. Using the rest gives \"no kernel image is "
        "available\".");
  }
  const auto is_specialised = [](const Detail& d) { return d.concern == Concern::specialised; };
  if (has_cell(view.table, "partial") &&
      std::none_of(view.details.begin(), view.details.end(), is_specialised)) {
    view.hints.emplace_back(
        "\"partial\" in lower case passes: the general code loads, and the rest is for other "
        "GPUs.");
  }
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

std::string counts_of(const CheckReport& report) {
  if (report.columns.empty()) return "";
  if (!report.comparison || report.conclusion == Conclusion::bad_input)
    return ": " + judged_counts(report);
  const std::size_t worse = report.comparison->regressions.size();
  if (worse == 0) return ": nothing has got worse since the baseline";
  return ": " + counted(worse, "result") + " got worse since the baseline";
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

}  // namespace

Detail detail_of(const Explanation& explanation) {
  Detail detail{explanation.concern, explanation.reason + '.'};
  if (!explanation.fix) return detail;
  detail.fixes = {explanation.fix->text};
  detail.command = command_of(explanation);
  detail.flags = explanation.fix->add;
  return detail;
}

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

CheckView view_of(const CheckReport& report, const Policy& policy, bool verbose) {
  CheckView view;
  const ListedFiles files(report, verbose);
  view.place = printable(files.place());
  view.table = verdict_table(report, files, verbose);
  add_package_details(report, verbose, view);
  for (Detail& detail : file_details(report, files, policy, verbose)) {
    view.details.push_back(std::move(detail));
  }
  add_hints(keep_worst(view.culprits, verbose) + keep_worst(view.details, verbose), view);
  for (Detail& detail : confirmations(report)) view.details.push_back(std::move(detail));
  for (const DetailedFinding& finding : findings_of(report))
    view.findings.push_back(detail_of(finding, true));
  if (report.comparison) add_comparison(report, verbose, view);
  for (const std::string& note : report.remarks.notes) view.notes.push_back(printable(note));
  for (const Error& error : report.remarks.errors) view.errors.push_back(to_string(error));
  view.conclusion = conclusion_of(report);
  view.counts = counts_of(report);
  return view;
}

namespace {

/// With more results than this, those that pass without a warning get no reason.
constexpr std::size_t kFewResults = 3;

/// The files for which the same is said of the same columns.
struct Group {
  const CheckedFile* first;
  std::vector<std::size_t> columns;
  std::vector<std::string> names;
};

/// The columns of one file, gathered by their reason, or where `by_cause` whatever GPU that names.
std::vector<std::vector<std::size_t>> columns_by_reason(const CheckedFile& file, Concern least,
                                                        bool by_cause) {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < file.outcomes.size(); ++i) {
    const Assessment& assessment = file.outcomes[i].assessment;
    if (concern_of(assessment) < least) continue;
    auto same = std::find_if(groups.begin(), groups.end(), [&](const auto& columns) {
      const FileOutcome& first = file.outcomes[columns[0]];
      const bool is_alike = first.cause == file.outcomes[i].cause &&
                            concern_of(first.assessment) == concern_of(assessment);
      return first.assessment.reason == assessment.reason ||
             (by_cause && is_alike && assessment.fix);
    });
    if (same == groups.end()) same = groups.emplace(groups.end());
    same->push_back(i);
  }
  return groups;
}

/// The library's reasons name no flag of ours, so the way out is added here.
std::string way_out(const FileOutcome& outcome, const Policy& policy) {
  const Assessment& assessment = outcome.assessment;
  if (concern_of(assessment) != Concern::rejected || assessment.verdict != Verdict::partial) {
    return "";
  }
  if (assessment.general != Verdict::fails) return "; --require rejects that";
  if (outcome.cause && lies_with_driver(*outcome.cause)) return "";
  if (policy.allow_partial) return "; --allow-partial does not cover general code";
  return "; if it chooses among its own kernels, use --allow-partial";
}

/// One reason may need a different fix for each GPU.
void add_fixes(const Group& group, const CheckReport& report, Detail& detail) {
  std::vector<BuildFlags> flags;
  for (const std::size_t column : group.columns) {
    const auto& fix = group.first->outcomes[column].assessment.fix;
    if (fix && fix->add) flags.push_back(*fix->add);
  }
  if (!flags.empty()) detail.flags = combine(flags);
  std::vector<std::pair<std::string, std::vector<std::string>>> texts;
  for (const std::size_t column : group.columns) {
    const auto& fix = group.first->outcomes[column].assessment.fix;
    // Another GPU's target may serve this one too.
    if (!fix || (fix->add && detail.flags->nvcc.find(fix->add->nvcc) == std::string::npos))
      continue;
    entry_for(fix->text, texts).push_back(column_name(report, column));
  }
  for (const auto& [text, columns] : texts) {
    detail.fixes.push_back(texts.size() > 1 ? "for " + some_of(columns) + ", " + text : text);
  }
}

Detail detail_of(const Group& group, const CheckReport& report, const Policy& policy,
                 bool verbose) {
  const FileOutcome& outcome = group.first->outcomes[group.columns[0]];
  std::vector<std::string> columns, others;
  for (const std::size_t column : group.columns) {
    const bool is_same =
        group.first->outcomes[column].assessment.reason == outcome.assessment.reason;
    (is_same ? columns : others).push_back(column_name(report, column));
  }
  std::string files = listed(group.names);
  if (!verbose && group.names.size() > kFewResults) {
    files = group.names[0] + " and " + counted(group.names.size() - 1, "other file");
  }
  Detail detail;
  detail.concern = concern_of(outcome.assessment);
  // A package's files are mended by mending the package.
  const bool is_alone = !group.first->package;
  detail.text = files + " on " + (verbose ? listed(columns) : some_of(columns, 4)) + ": " +
                outcome.assessment.reason + (is_alone ? way_out(outcome, policy) : "") + '.';
  if (verbose) {
    for (const std::string& kernel : outcome.assessment.missing_kernels) {
      detail.kernels.push_back(printable(kernel));
    }
  }
  if (!others.empty()) detail.also = {"on " + some_of(others, 4)};
  if (is_alone) add_fixes(group, report, detail);
  return detail;
}

std::string what_the_driver_said(const Confirmation& answer) {
  const UnitCounts& said = answer.units;
  return "the driver says " + std::to_string(said.native) + " native, " + std::to_string(said.jit) +
         " jit, " + std::to_string(said.fails) + " fail; it agrees on " +
         counted(answer.agreed, "unit") +
         (answer.settled > 0 ? " and settles " + std::to_string(answer.settled) : "");
}

}  // namespace

std::vector<Detail> file_details(const CheckReport& report, const ListedFiles& files,
                                 const Policy& policy, bool verbose) {
  const bool few =
      (files.all().size() + report.packages.size()) * report.columns.size() <= kFewResults;
  const Concern least = verbose || few ? Concern::native : Concern::jit;
  std::vector<Group> groups;
  std::map<std::pair<std::vector<std::size_t>, std::string>, std::size_t> group_of;
  for (const CheckedFile* file : files.all()) {
    for (std::vector<std::size_t>& columns : columns_by_reason(*file, least, !verbose)) {
      const Assessment& assessment = file->outcomes[columns[0]].assessment;
      std::string said = assessment.reason + (assessment.fix ? assessment.fix->text : "");
      if (verbose) said += listed(assessment.missing_kernels);
      const auto [group, is_new] = group_of.emplace(std::pair(columns, said), groups.size());
      if (is_new) groups.push_back({file, std::move(columns), {}});
      groups[group->second].names.push_back(files.name_of(*file));
    }
  }
  std::vector<Detail> details;
  details.reserve(groups.size());
  for (const Group& group : groups) details.push_back(detail_of(group, report, policy, verbose));
  return details;
}

std::vector<Detail> confirmations(const CheckReport& report) {
  std::vector<Detail> details;
  const auto add = [&](Concern concern, const std::string& text) {
    details.push_back({concern, printable(text) + '.'});
  };
  for (const CheckedFile& file : report.files) {
    for (std::size_t i = 0; i < file.outcomes.size(); ++i) {
      const auto& answer = file.outcomes[i].confirmation;
      if (!answer) continue;
      add(Concern::native,
          file.path + " on " + column_name(report, i) + ": " + what_the_driver_said(*answer));
      for (const std::string& why : answer->unconfirmed) {
        add(Concern::native, "  not confirmed, " + why);
      }
      for (const std::string& what : answer->disagreements) {
        add(Concern::rejected, "  disagreement: " + what);
      }
      if (answer->disagreed == 0) continue;
      add(Concern::rejected, "  It disagrees on " + counted(answer->disagreed, "unit") +
                                 ". That is a bug in cuprobe: please report it");
    }
  }
  return details;
}

}  // namespace cuprobe::cli
