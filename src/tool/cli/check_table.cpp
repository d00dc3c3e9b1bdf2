#include <algorithm>
#include <cctype>
#include <map>

#include "tool/cli/check_view.hpp"

namespace cuprobe::cli {
namespace {

/// Up to this many files, those without device code get a row too.
constexpr std::size_t kFewFiles = 3;
/// A longer table is cut down, from its end, where the rows that pass are.
constexpr std::size_t kMaxRows = 18;

struct RankedRow {
  Concern concern;
  Row cells;
};

/// Capitals mark what does not pass, with or without colour.
Cell cell_of(std::string text, Concern concern) {
  if (concern == Concern::rejected) {
    for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  return {text, colour_of(concern)};
}

Cell cell_of(const Assessment& assessment) {
  if (assessment.verdict == Verdict::no_device_code) return {"no device code"};
  Cell cell = cell_of(to_string(assessment.verdict), concern_of(assessment));
  if (assessment.verdict != Verdict::partial) return cell;
  if (assessment.general == Verdict::jit) cell.text += "+jit";
  if (assessment.undecided) cell.text += '?';
  return cell;
}

Cell cell_of(const PackageOutcome& outcome) {
  Cell cell = cell_of(to_string(outcome.verdict), outcome.concern);
  if (outcome.cause && outcome_of(*outcome.cause) == Verdict::jit) cell.text += "+jit";
  return cell;
}

RankedRow row_of(const std::string& name, const CheckedFile& file) {
  RankedRow row{concern_of(file), {name}};
  for (const FileOutcome& outcome : file.outcomes) row.cells.push_back(cell_of(outcome.assessment));
  return row;
}

/// Two builds of one release, as for two Pythons, are told apart by where they lie.
std::string title_of(const Package& package, const CheckReport& report) {
  const auto is_twin = [&](const CheckedPackage& other) {
    return other.package.name == package.name && other.package.version == package.version &&
           other.package.location != package.location;
  };
  std::string title = package.name + ' ' + package.version;
  if (std::any_of(report.packages.begin(), report.packages.end(), is_twin)) {
    title += " in " + package.location.substr(0, package.location.size() - 1);
  }
  return printable(title);
}

void add_packages(const CheckReport& report, const ListedFiles& files, bool verbose,
                  std::vector<RankedRow>& rows) {
  for (const CheckedPackage& package : report.packages) {
    RankedRow row{concern_of(package), {title_of(package.package, report)}};
    for (const PackageOutcome& outcome : package.outcomes) {
      row.cells.push_back(outcome.passed && has_error(package, report)
                              ? Cell("see the error", Colour::bad)
                              : cell_of(outcome));
    }
    rows.push_back(row);
    if (!verbose) continue;
    for (const std::size_t index : package.files) {
      const CheckedFile& file = report.files[index];
      rows.push_back({row.concern, row_of("  " + files.name_of(file), file).cells});
    }
  }
}

/// "R580", or the CUDA version where we know of no release.
std::string release_name(CudaVersion version) {
  const auto release = driver_release(version);
  return release ? 'R' + std::to_string(*release) : to_string(version);
}

/// The oldest driver that does for everything; "-" where none does, or the tables end.
std::string oldest_driver(const CheckReport& report, std::size_t column) {
  std::optional<CudaVersion> oldest;
  for (const CheckedPackage& package : report.packages) {
    const PackageOutcome& outcome = package.outcomes[column];
    if (!outcome.oldest_driver && !outcome.passed) return "-";
    oldest = std::max(oldest, outcome.oldest_driver);
  }
  for (const CheckedFile& file : report.files) {
    const Assessment& assessment = file.outcomes[column].assessment;
    if (file.package || assessment.verdict == Verdict::no_device_code) continue;
    if (!assessment.oldest_driver) return "-";
    oldest = std::max(oldest, assessment.oldest_driver);
  }
  return oldest ? release_name(*oldest) : "-";
}

/// The worst that happens on a column, and to what.
Cell result_on(std::size_t column, const CheckReport& report, const ListedFiles& files) {
  Concern worst = Concern::specialised;
  std::optional<Cause> cause;
  std::vector<std::string> names;
  std::size_t judged = 0;
  const auto add = [&](Concern concern, std::optional<Cause> own_cause, const std::string& name) {
    ++judged;
    if (concern > worst) {
      std::tie(worst, cause) = std::pair(concern, own_cause);
      names.clear();
    }
    if (concern == worst) names.push_back(name);
  };
  for (const CheckedPackage& package : report.packages) {
    const PackageOutcome& outcome = package.outcomes[column];
    if (outcome.concern == Concern::jit && came_along(package, report)) continue;
    add(outcome.concern, outcome.cause, printable(package.package.name));
  }
  for (const CheckedFile* file : files.all())
    add(concern_of(file->outcomes[column].assessment), file->outcomes[column].cause,
        files.name_of(*file));
  const auto is_broken = [&](const CheckedPackage& package) { return has_error(package, report); };
  if (worst == Concern::specialised)
    return {
        std::any_of(report.packages.begin(), report.packages.end(), is_broken) ? "loads" : "runs",
        Colour::good};
  std::string text = worst == Concern::jit ? "needs a JIT" : "unknown";
  if (worst == Concern::rejected) {
    text = "FAILS";
    if (cause && outcome_of(*cause) == Verdict::fails)
      text += lies_with_driver(*cause) ? " with this driver" : ", no code";
  }
  return {judged > 1 ? text + ": " + some_of(names, 1) : text, colour_of(worst)};
}

}  // namespace

std::vector<Row> fleet_table(const CheckReport& report, const ListedFiles& files) {
  using Names = std::vector<std::string>;
  using Pair = std::pair<std::string, std::string>;
  std::vector<std::pair<Pair, Names>> drivers;  // By GPU and result.
  std::map<std::string, Colour> colours;
  for (std::size_t i = 0; i < report.columns.size(); ++i) {
    const Column& column = report.columns[i];
    const Cell result = result_on(i, report, files);
    colours[result.text] = result.colour;
    const std::string gpu = printable(column.label) +
                            (column.gpu_count > 1 ? " x" + std::to_string(column.gpu_count) : "");
    const auto& driver = column.platform.driver;
    entry_for(Pair(gpu, result.text), drivers).push_back(driver ? release_name(*driver) : "");
  }
  if (colours.size() < 2) return {};
  std::vector<std::pair<Pair, Names>> gpus;  // By drivers and result.
  for (const auto& [key, names] : drivers)
    entry_for(Pair(listed(names), key.second), gpus).push_back(key.first);
  std::vector<Row> table;
  for (const auto& [key, names] : gpus) {
    Row& row = table.emplace_back(Row{listed(names), key.first, {key.second, colours[key.second]}});
    if (std::none_of(gpus.begin(), gpus.end(),
                     [](const auto& each) { return !each.first.first.empty(); }))
      row.erase(row.begin() + 1);
  }
  return table;
}

bool has_error(const CheckedPackage& package, const CheckReport& report) {
  const std::vector<DetailedFinding> findings = findings_of(report);
  return std::any_of(findings.begin(), findings.end(), [&](const DetailedFinding& each) {
    return each.severity == Severity::error && each.package &&
           each.package->name == package.package.name &&
           each.package->location == package.package.location;
  });
}

ListedFiles::ListedFiles(const CheckReport& report, bool verbose) {
  for (const CheckedFile& file : report.files) {
    const bool has_code = concern_of(file) > Concern::no_device_code;
    if (file.outcomes.empty() || (file.package && !verbose)) continue;
    if (has_code || report.files.size() <= kFewFiles) files_.push_back(&file);
  }
  if (files_.empty()) return;
  place_ = files_[0]->path;
  for (const CheckedFile* file : files_) {
    const std::string& path = file->path;
    place_.erase(std::mismatch(place_.begin(), place_.end(), path.begin(), path.end()).first,
                 place_.end());
  }
  place_.erase(place_.find_last_of(files_.size() > 1 ? "/!" : "!") + 1);
  if (place_.size() == 1) place_.clear();
}

std::string ListedFiles::name_of(const CheckedFile& file) const {
  return printable(file.path.substr(place_.size()));
}

std::vector<Row> verdict_table(const CheckReport& report, const ListedFiles& files, bool verbose) {
  if (report.columns.empty()) return {};
  std::vector<RankedRow> rows;
  add_packages(report, files, verbose, rows);
  for (const CheckedFile* file : files.all()) {
    if (!file->package) rows.push_back(row_of(files.name_of(*file), *file));
  }
  if (rows.empty()) return {};
  // A few files stay in the order in which they were named.
  if (!report.packages.empty() || rows.size() > kFewFiles) {
    std::stable_sort(rows.begin(), rows.end(),
                     [](const RankedRow& a, const RankedRow& b) { return a.concern > b.concern; });
  }
  if (!verbose && rows.size() > kMaxRows) {
    const std::string rest =
        '(' + std::to_string(rows.size() - kMaxRows) + " more, none of them worse)";
    rows.resize(kMaxRows);
    rows.push_back({Concern::native, {rest}});
  }

  std::vector<Row> table{{{}}, {{"driver"}}};
  Row oldest{{"oldest driver"}};
  for (std::size_t i = 0; i < report.columns.size(); ++i) {
    const Column& column = report.columns[i];
    const auto& driver = column.platform.driver;
    table[0].emplace_back(printable(column.label) +
                          (column.gpu_count > 1 ? " x" + std::to_string(column.gpu_count) : ""));
    table[1].emplace_back(driver ? release_name(*driver) : "assumed");
    oldest.emplace_back(oldest_driver(report, i));
  }
  for (RankedRow& row : rows) table.push_back(std::move(row.cells));
  table.push_back(std::move(oldest));
  return table;
}

std::string column_name(const CheckReport& report, std::size_t column) {
  const Column& own = report.columns[column];
  const auto& driver = own.platform.driver;
  const bool is_shared =
      std::any_of(report.columns.begin(), report.columns.end(), [&](const Column& other) {
        return other.label == own.label && other.platform.driver != driver;
      });
  return printable(own.label) + (is_shared && driver ? " with driver " + to_string(*driver) : "");
}

}  // namespace cuprobe::cli
