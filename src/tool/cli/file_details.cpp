// The reasons of the files that are judged by themselves.
#include <map>

#include "tool/cli/check_view.hpp"

namespace cuprobe::cli {
namespace {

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

  return policy.allow_partial ? "; --allow-partial does not cover that" : "";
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
  const std::string files = verbose ? listed(group.names) : some_of(group.names);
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
  const bool is_only_result =
      (files.all().size() + report.packages.size()) * report.columns.size() == 1;
  const Concern least = verbose || is_only_result ? Concern::native : Concern::specialised;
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
