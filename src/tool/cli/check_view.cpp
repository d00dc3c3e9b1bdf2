#include "tool/cli/check_view.hpp"

#include <algorithm>
#include <map>

namespace cuprobe::cli {
namespace {

constexpr std::size_t kMaxDetails = 6;
constexpr std::size_t kMaxRegressions = 20;

/// A package's advice is short enough to follow its reason on one line.
Detail detail_of(const Explanation& explanation) {
  Detail detail{explanation.concern, explanation.reason, {}, {}, {}};
  if (!explanation.fix) return detail;
  detail.text += ": " + explanation.fix->text;
  detail.flags = explanation.fix->add;
  return detail;
}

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
      } else if (verbose || !goes_without_saying(package, explanation, report)) {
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

/// "1 of 3 packages", or "3 packages" where none is at fault.
std::string share(std::size_t at_fault, std::size_t total, const char* noun) {
  return (at_fault > 0 ? std::to_string(at_fault) + " of " : "") + counted(total, noun);
}

std::string counts_of(const CheckReport& report) {
  if (report.columns.empty()) return "";
  if (report.comparison && report.conclusion != Conclusion::bad_input) {
    const std::size_t worse = report.comparison->regressions.size();
    if (worse == 0) return ": nothing has got worse since the baseline";
    return ": " + counted(worse, "result") + " got worse since the baseline";
  }
  const auto is_at_fault = [&](Concern concern) {
    return (report.conclusion == Conclusion::failed && concern == Concern::rejected) ||
           (report.conclusion == Conclusion::undecided && concern == Concern::undecided);
  };
  std::size_t files = 0;
  std::size_t bad_files = 0;
  for (const CheckedFile& file : report.files) {
    if (file.package || concern_of(file) == Concern::no_device_code) continue;
    ++files;
    if (is_at_fault(concern_of(file))) ++bad_files;
  }
  const std::size_t bad_packages =
      std::count_if(report.packages.begin(), report.packages.end(),
                    [&](const CheckedPackage& each) { return is_at_fault(concern_of(each)); });
  std::vector<std::string> parts;
  if (!report.packages.empty())
    parts.push_back(share(bad_packages, report.packages.size(), "package"));
  if (files > 0 || parts.empty()) parts.push_back(share(bad_files, files, "file"));
  const std::size_t without = report.remarks.files_without_code;
  return ": " + listed(parts, " and ") + " with device code" +
         (without > 0 ? "; " + counted(without, "file") + " without" : "");
}

Cell conclusion_of(const CheckReport& report) {
  switch (report.conclusion) {
    case Conclusion::passed: return {"Passed", Colour::good};
    case Conclusion::failed: return {"Did not pass", Colour::bad};
    case Conclusion::bad_input: return {"Some input could not be read", Colour::bad};
    case Conclusion::undecided: break;
  }
  return {"Could not tell", Colour::warning};
}

}  // namespace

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
  view.findings = findings_of(report);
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

/// The columns of one file, gathered by their reason.
std::vector<std::vector<std::size_t>> columns_by_reason(const CheckedFile& file, Concern least) {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < file.outcomes.size(); ++i) {
    const Assessment& assessment = file.outcomes[i].assessment;
    if (concern_of(assessment) < least) continue;
    auto same = std::find_if(groups.begin(), groups.end(), [&](const auto& columns) {
      return file.outcomes[columns[0]].assessment.reason == assessment.reason;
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
  std::vector<std::pair<std::string, std::vector<std::string>>> texts;
  std::vector<BuildFlags> flags;
  for (const std::size_t column : group.columns) {
    const auto& fix = group.first->outcomes[column].assessment.fix;
    if (!fix) continue;
    auto same = std::find_if(texts.begin(), texts.end(),
                             [&](const auto& text) { return text.first == fix->text; });
    if (same == texts.end()) same = texts.insert(texts.end(), {fix->text, {}});
    same->second.push_back(column_name(report, column));
    if (fix->add) flags.push_back(*fix->add);
  }
  for (const auto& [text, columns] : texts) {
    detail.fixes.push_back(texts.size() > 1 ? "for " + listed(columns) + ", " + text : text);
  }
  if (!flags.empty()) detail.flags = combine(flags);
}

Detail detail_of(const Group& group, const CheckReport& report, const Policy& policy,
                 bool verbose) {
  const FileOutcome& outcome = group.first->outcomes[group.columns[0]];
  std::vector<std::string> columns;
  columns.reserve(group.columns.size());
  for (const std::size_t column : group.columns) columns.push_back(column_name(report, column));
  std::string files = listed(group.names);
  if (!verbose && group.names.size() > kFewResults) {
    files = group.names[0] + " and " + counted(group.names.size() - 1, "other file");
  }
  Detail detail;
  detail.concern = concern_of(outcome.assessment);
  detail.text = files + " on " + listed(columns) + ": " + outcome.assessment.reason;
  if (verbose) {
    for (const std::string& kernel : outcome.assessment.missing_kernels) {
      detail.kernels.push_back(printable(kernel));
    }
  }
  // A package's files are mended by mending the package.
  if (group.first->package) return detail;
  detail.text += way_out(outcome, policy);
  add_fixes(group, report, detail);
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
    for (std::vector<std::size_t>& columns : columns_by_reason(*file, least)) {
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
    details.push_back({concern, printable(text), {}, {}, {}});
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
