// The table of every verdict, and the other details that are given on request.
#include "tool/present/tables.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/assess.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/names.hpp"
#include "tool/rules/diagnostic.hpp"

namespace cuprobe {
namespace {

/// Up to this many files, those without device code get a row too.
constexpr std::size_t kFewFiles = 3;
/// A longer table is cut down, from its end, where the rows that pass are.
constexpr std::size_t kMostRows = 18;

struct RankedRow {
  Concern concern;
  Row cells;
};

Colour colour_of(Concern concern) {
  constexpr std::array kColours{Colour::plain,   Colour::good,    Colour::good,
                                Colour::warning, Colour::warning, Colour::bad};
  return kColours.at(static_cast<std::size_t>(concern));
}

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

/// The folder or archive that holds every one of the files. Empty where they share none.
Location common_folder(const std::vector<std::size_t>& files, const Survey& survey) {
  if (files.empty()) return {};
  const Location& first = survey.code[files[0]].location;
  Location folder = files.size() > 1 ? first.folder() : first.top();
  for (const std::size_t file : files) {
    while (!survey.code[file].location.lies_in(folder)) folder = folder.folder();
  }
  return folder.text().size() > 1 ? folder : Location();
}

/// Two builds of one release, as for two Pythons, are told apart by where they lie.
std::string title_of(const Distribution& package, const Verdicts& verdicts) {
  const bool has_twin = any(verdicts.packages, [&](const JudgedPackage& other) {
    return other.package != &package && other.package->title() == package.title();
  });
  return has_twin
             ? cat(package.title(), " in ", package.location.substr(0, package.location.size() - 1))
             : package.title();
}

RankedRow package_row(const JudgedPackage& judged, const Judgement& judgement) {
  RankedRow row{worst_of(judged.outcomes), {title_of(*judged.package, judgement.verdicts)}};
  const bool has_other_error = any(judgement.diagnostics, [&](const Diagnostic& each) {
    return each.package == judged.package && each.severity == Severity::error &&
           each.as<PackageTrouble>() == nullptr;
  });
  for (const PackageOutcome& outcome : judged.outcomes) {
    row.cells.push_back(outcome.passed && has_other_error ? Cell("see the error", Colour::bad)
                                                          : cell_of(outcome));
  }
  return row;
}

std::vector<RankedRow> verdict_rows(const Survey& survey, const Judgement& judgement, Page& page) {
  const Verdicts& verdicts = judgement.verdicts;
  std::vector<std::size_t> listed;
  for (std::size_t i = 0; i < verdicts.files.size(); ++i) {
    const CheckedFile& file = verdicts.files[i];
    const bool is_worth_a_row =
        worst_of(file.outcomes) > Concern::no_device_code || verdicts.files.size() <= kFewFiles;
    if (!file.package && is_worth_a_row) listed.push_back(i);
  }
  const Location place = common_folder(listed, survey);
  if (!place.empty()) {
    page.place = shown_path(place.text().substr(0, place.text().size() - 1), survey);
  }
  const auto file_row = [&](std::size_t file, const std::string& name) {
    RankedRow row{worst_of(verdicts.files[file].outcomes), {name}};
    for (const FileOutcome& outcome : verdicts.files[file].outcomes) {
      row.cells.push_back(cell_of(outcome.assessment));
    }
    return row;
  };
  std::vector<RankedRow> rows;
  for (const JudgedPackage& judged : verdicts.packages) {
    const Concern concern = rows.emplace_back(package_row(judged, judgement)).concern;
    for (const std::size_t file : page.is_verbose ? judged.files : std::vector<std::size_t>()) {
      rows.push_back({concern, file_row(file, "  " + survey.code[file].path_in_package).cells});
    }
  }
  for (const std::size_t file : listed) {
    rows.push_back(file_row(file, shown_path(survey.code[file].location.below(place), survey)));
  }
  // A few files stay in the order in which they were named.
  if (!verdicts.packages.empty() || rows.size() > kFewFiles) {
    std::stable_sort(rows.begin(), rows.end(),
                     [](const RankedRow& a, const RankedRow& b) { return a.concern > b.concern; });
  }
  return rows;
}

std::string signed_size(const SizeChange& size) {
  if (size.bytes_now == size.bytes_before) return "0";
  return size.bytes_now > size.bytes_before
             ? '+' + format_bytes(size.bytes_now - size.bytes_before)
             : '-' + format_bytes(size.bytes_before - size.bytes_now);
}

}  // namespace

void add_verdict_table(const Situation& situation, const Judgement& judgement, Page& page) {
  if (situation.columns.empty()) return;
  std::vector<RankedRow> rows = verdict_rows(situation.survey, judgement, page);
  if (rows.empty()) return;
  if (!page.is_verbose && rows.size() > kMostRows) {
    const std::string rest = cat('(', rows.size() - kMostRows, " more, none of them worse)");
    rows.resize(kMostRows);
    rows.push_back({Concern::native, {rest}});
  }
  Row gpus{Cell()}, drivers{Cell("driver")}, oldest_drivers{Cell("oldest driver")};
  for (std::size_t i = 0; i < situation.columns.size(); ++i) {
    const Column& column = situation.columns[i];
    const Platform& platform = column.platform;
    const auto oldest = oldest_driver_for(i, situation, judgement.verdicts);
    gpus.emplace_back(column.gpu_count > 1 ? cat(column.label, " x", column.gpu_count)
                                           : column.label);
    drivers.emplace_back(platform.driver ? driver_number(*platform.driver, platform.gpu)
                                         : "assumed");
    oldest_drivers.emplace_back(oldest ? driver_number(*oldest, platform.gpu) : "-");
  }
  page.verdicts = {gpus, drivers};
  for (RankedRow& row : rows) page.verdicts.push_back(std::move(row.cells));
  page.verdicts.push_back(std::move(oldest_drivers));
}

Table size_table(const Comparison& comparison) {
  if (comparison.sizes.empty()) return {};
  Table table{{{"target"}, {"baseline"}, {"now"}, {"change"}}};
  for (const SizeChange& size : comparison.sizes) {
    table.push_back({size.target, format_bytes(size.bytes_before), format_bytes(size.bytes_now),
                     signed_size(size)});
  }
  return table;
}

std::vector<std::string> reasons_of_files(const Situation& situation, const Verdicts& verdicts) {
  std::vector<std::string> lines;
  const Concern least = verdicts.files.size() <= kFewFiles ? Concern::native : Concern::specialised;
  for (std::size_t file = 0; file < verdicts.files.size(); ++file) {
    const SurveyedCode& code = situation.survey.code[file];
    for (std::size_t column = 0; column < situation.columns.size(); ++column) {
      const Assessment& assessment = verdicts.files[file].outcomes[column].assessment;
      if (concern_of(assessment) < least) continue;
      lines.push_back(cat(name_of_file(code.location, code, situation.survey), " on ",
                          name_of_column(column, situation.columns), ": ", assessment.reason, '.'));
      for (const std::string& kernel : assessment.missing_kernels) {
        lines.push_back("  missing: " + kernel);
      }
    }
  }
  return lines;
}

std::vector<std::string> answers_of_the_driver(const Situation& situation,
                                               const Verdicts& verdicts) {
  std::vector<std::string> lines;
  for (const CheckedFile& file : verdicts.files) {
    for (std::size_t column = 0; column < file.outcomes.size(); ++column) {
      const auto& answer = file.outcomes[column].confirmation;
      if (!answer) continue;
      const UnitCounts& said = answer->units;
      lines.push_back(cat(shown_path(file.path, situation.survey), " on ",
                          name_of_column(column, situation.columns), ": the driver says ",
                          said.native, " native, ", said.jit, " jit, ", said.fails,
                          " fail; it agrees on ", count_of(answer->agreed, "fatbin"),
                          answer->settled > 0 ? cat(" and settles ", answer->settled) : "", '.'));
      for (const std::string& why : answer->unconfirmed) {
        lines.push_back(cat("  not confirmed, ", why, '.'));
      }
      for (const std::string& what : answer->disagreements) {
        lines.push_back(cat("  disagreement: ", what, '.'));
      }
      if (answer->disagreed == 0) continue;
      lines.push_back(cat("  It disagrees on ", count_of(answer->disagreed, "fatbin"),
                          ". That is a bug in cuprobe: please report it."));
    }
  }
  return lines;
}

}  // namespace cuprobe
