// Finds what has got worse between a baseline and a check.
#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/baseline.hpp>
#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/failure.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/requirement.hpp"
#include "tool/baseline/baseline.hpp"
#include "tool/rules/conclusion.hpp"
#include "tool/rules/file_verdict.hpp"

namespace cuprobe {
namespace {

std::string name_of(const SavedColumn& column) {
  return column.driver.empty() ? column.gpu : cat(column.gpu, " with driver ", column.driver);
}

/// The baseline's column for one of ours. Empty where the baseline found no code at all.
std::optional<std::size_t> twin_of(const Column& column, const SavedCheck& baseline) {
  if (baseline.columns.empty()) return std::nullopt;
  const auto& driver = column.platform.driver;
  const SavedColumn wanted{sm_name(column.platform.gpu), driver ? to_string(*driver) : "",
                           column.label};
  const SavedColumn* twin =
      find_first(baseline.columns, [&](const auto& c) { return c == wanted; });
  if (twin == nullptr) {
    twin = find_first(baseline.columns, [&](const SavedColumn& other) {
      return other.gpu == wanted.gpu && other.driver == wanted.driver;
    });
  }
  // A real machine's driver gets updated, and what that changes is worth seeing.
  if (twin == nullptr && column.device) {
    twin = find_first(baseline.columns, [&](const auto& c) { return c.gpu == wanted.gpu; });
  }
  if (twin != nullptr) return twin - baseline.columns.data();
  std::vector<std::string> others;
  for (const SavedColumn& other : baseline.columns) others.push_back(name_of(other));
  fail(ErrorCode::invalid_argument,
       cat("the baseline is for other GPUs or drivers: it has ", join(others), ", and not ",
           name_of(wanted), " (", column.label, ')'));
}

std::size_t loading(const UnitCounts& units) { return units.native + units.jit; }

/// "native", or "native in 3 source files and failing in 1".
std::string state_of(const UnitCounts& units) {
  std::vector<std::pair<std::size_t, const char*>> states{{units.native, "native"},
                                                          {units.jit, "compiled by a JIT"},
                                                          {units.fails, "failing"},
                                                          {units.unknown, "unknown"}};
  remove_where(states, [](const auto& state) { return state.first == 0; });
  std::string text;
  for (const auto& [count, state] : states) {
    text += text.empty() ? cat(state, " in ", count_of(count, "source file"))
                         : cat(" and ", state, " in ", count);
  }
  return text.empty() ? "absent" : text;
}

/// New kernels for other GPUs are no loss. Code that loaded and no longer does is one, even where
/// its package can do without it.
bool is_worse(const SavedOutcome& before, const Assessment& now) {
  const UnitCounts& had = before.units;
  const UnitCounts& has = now.units;
  const bool more_missing = has.fails + has.unknown > had.fails + had.unknown;
  const bool general_fell = is_better(before.general, now.general);
  const bool lost_code = loading(has) < loading(had) && (more_missing || loading(has) == 0);
  const bool cubins_became_ptx = has.native < had.native && has.jit > had.jit;
  const bool now_needs_jit = general_fell && now.general == Verdict::jit;
  const bool fails_worse = !now.passed && (general_fell || more_missing || has.jit > had.jit);
  return lost_code || cubins_became_ptx || now_needs_jit || fails_worse;
}

/// An id that a later release has saved can only be told by its severity.
Effect effect_of(const Finding& finding) {
  const auto id = finding_id_named(finding.id);
  if (id) return effect_of(*id, finding.severity);
  return finding.severity == Severity::error ? Effect::fails : Effect::passes;
}

bool passes(const Finding& finding) { return effect_of(finding) == Effect::passes; }

class Comparer {
 public:
  Comparer(const SavedCheck& baseline, const CheckReport& report)
      : baseline_(baseline), report_(report), earlier_(report.files.size()) {
    for (const Column& column : report.columns) twins_.push_back(twin_of(column, baseline));
    std::map<std::string, Unmatched> packages;
    // A path that was named twice stands once in the baseline, so several files may share a twin.
    std::set<const Saved*> unmoved;
    for (std::size_t i = 0; i < report.files.size(); ++i) {
      const auto& package = report.files[i].package;
      if (const auto same = baseline.files.find(report.files[i].path);
          same != baseline.files.end()) {
        unmoved.insert(earlier_[i] = &*same);
      } else {
        packages[package ? normal_name(report.packages[*package].package.name) : ""].now.push_back(
            i);
      }
    }
    for (const Saved& file : baseline.files) {
      if (unmoved.count(&file) == 0) packages[file.second.package].before.push_back(&file);
    }
    for (auto& [name, files] : packages) match_by_name(files.before, files.now);
    // A folder may have become a wheel, and the first release knew of no packages.
    Unmatched& loose = packages[""];
    for (auto& [name, files] : packages) {
      match_by_name(loose.before, files.now);
      match_by_name(files.before, loose.now);
    }
    for (auto& [name, files] : packages) {
      find_successors(files);
      gone_.insert(gone_.end(), files.before.begin(), files.before.end());
    }
  }

  std::vector<Regression> regressions() {
    for (std::size_t column = 0; column < report_.columns.size(); ++column) {
      compare_files(column);
      if (twins_[column]) compare_packages(column, *twins_[column]);
    }
    compare_findings();
    return std::move(found_);
  }

 private:
  using Saved = std::pair<const std::string, SavedFile>;
  struct Unmatched {
    std::vector<const Saved*> before;
    std::vector<std::size_t> now;
  };

  SavedOutcome saved(const Saved* file, std::size_t column) const {
    if (file != nullptr && twins_[column]) {
      const auto outcome = file->second.outcomes.find(*twins_[column]);
      if (outcome != file->second.outcomes.end()) return outcome->second;
    }
    return {Verdict::no_device_code, true, {}};
  }

  /// Takes what it pairs out of both lists.
  void match_by_name(std::vector<const Saved*>& before, std::vector<std::size_t>& now) {
    if (before.empty() || now.empty()) return;
    std::vector<std::string> old_paths, new_paths;
    for (const Saved* file : before) old_paths.push_back(file->first);
    for (const std::size_t file : now) new_paths.push_back(report_.files[file].path);
    const auto matches = match_files(old_paths, new_paths);
    for (std::size_t i = 0; i < now.size(); ++i) {
      if (matches[i]) earlier_[now[i]] = std::exchange(before[*matches[i]], nullptr);
    }
    remove_matched(before, now);
  }

  void remove_matched(std::vector<const Saved*>& before, std::vector<std::size_t>& now) const {
    remove_where(before, [](const Saved* file) { return file == nullptr; });
    remove_where(now, [&](std::size_t file) { return earlier_[file] != nullptr; });
  }

  template <class Test>
  bool on_every_column(const Saved* before, std::size_t now, Test test) const {
    for (std::size_t column = 0; column < twins_.size(); ++column) {
      if (!test(saved(before, column), report_.files[now].outcomes[column].assessment)) {
        return false;
      }
    }
    return true;
  }

  /// A new file of the same package takes the place of one that is gone, if it does at least as
  /// well.
  void find_successors(Unmatched& files) {
    using Test = bool (*)(const SavedOutcome&, const Assessment&);
    const Test is_the_same = [](const SavedOutcome& before, const Assessment& now) {
      return before.general == now.general && state_of(before.units) == state_of(now.units);
    };
    const Test is_as_good = [](const SavedOutcome& before, const Assessment& now) {
      return !is_worse(before, now);
    };
    // The last of each are a pair whatever they do, so that the report says what changed.
    const Test is_any = [](const SavedOutcome&, const Assessment&) { return true; };
    for (const Test test : {is_the_same, is_as_good, is_any}) {
      if (test == is_any && (files.before.size() != 1 || files.now.size() != 1)) break;
      for (const Saved*& before : files.before) {
        const std::size_t* heir = find_first(files.now, [&](std::size_t now) {
          return earlier_[now] == nullptr && on_every_column(before, now, test);
        });
        if (heir != nullptr) earlier_[*heir] = std::exchange(before, nullptr);
      }
      remove_matched(files.before, files.now);
    }
  }

  void compare_files(std::size_t column) {
    for (std::size_t i = 0; i < report_.files.size(); ++i) {
      const Assessment& now = report_.files[i].outcomes[column].assessment;
      const SavedOutcome before = saved(earlier_[i], column);
      if (!is_worse(before, now)) continue;
      const std::string change =
          earlier_[i] != nullptr
              ? cat("its code was ", state_of(before.units), ", and is now ", state_of(now.units))
              : "it is new, and does not pass: " + now.reason;
      const bool undecided =
          now.units.unknown > before.units.unknown && now.units.fails <= before.units.fails;
      found_.push_back({report_.files[i].path, column, change, undecided});
    }
    for (const Saved* file : gone_) {
      if (loading(saved(file, column).units) > 0) {
        found_.push_back({file->first, column, "its code loaded, and is gone", false});
      }
    }
  }

  void compare_packages(std::size_t column, std::size_t twin) {
    std::map<std::string, std::size_t> not_loading;
    for (const CheckedPackage& package : report_.packages) {
      const PackageVerdict verdict = package.outcomes[column].verdict;
      if (verdict == PackageVerdict::runs || verdict == PackageVerdict::limited) continue;
      const std::string name = normal_name(package.package.name);
      const auto before = baseline_.packages.find({name, twin});
      if (before == baseline_.packages.end() || before->second.loading == 0) continue;
      if (++not_loading[name] <= before->second.not_loading) continue;
      const bool undecided = verdict == PackageVerdict::unknown;
      found_.push_back({package.package.name, column,
                        undecided ? "it ran, and now may not" : "it ran, and now fails",
                        undecided});
    }
  }

  /// The GPUs or libraries that findings of this id did not name before.
  std::vector<std::string> new_subjects(const std::string& id) const {
    std::vector<std::string> added;
    const auto now = report_.finding_subjects.find(id);
    const auto before = baseline_.finding_subjects.find(id);
    if (now == report_.finding_subjects.end() || before == baseline_.finding_subjects.end()) {
      return added;
    }
    for (const std::string& subject : now->second) {
      if (before->second.count(subject) == 0) added.push_back(subject);
    }
    return added;
  }

  /// A finding's words name versions and paths, so it is known again by its id, its package and its
  /// subjects.
  void compare_findings() {
    std::vector<Finding> known = baseline_.findings;
    if (!baseline_.has_milder_severities) remove_where(known, passes);
    std::set<std::string> told;
    for (const Finding& finding : report_.findings) {
      if (passes(finding)) continue;
      const std::string package = normal_name(finding.package.value_or(""));
      // Both lists have the worst first.
      const auto before = std::find_if(known.begin(), known.end(), [&](const Finding& each) {
        return each.id == finding.id && each.package.value_or(package) == package &&
               (each.severity <= finding.severity || baseline_.has_milder_severities);
      });
      const bool is_known = before != known.end();
      if (is_known) known.erase(before);
      const std::vector<std::string> added = new_subjects(finding.id);
      if (is_known && (added.empty() || told.count(finding.id) > 0)) continue;
      told.insert(finding.id);
      found_.push_back({finding.id, std::nullopt,
                        is_known ? "it now also concerns " + join(added) : "it is new",
                        effect_of(finding) == Effect::undecided});
    }
  }

  const SavedCheck& baseline_;
  const CheckReport& report_;
  std::vector<std::optional<std::size_t>> twins_;  ///< The baseline's column for each of ours.
  std::vector<const Saved*> earlier_;              ///< For each of our files. Null for a new one.
  std::vector<const Saved*> gone_;
  std::vector<Regression> found_;
};

std::vector<SizeChange> size_changes(std::map<std::string, std::uint64_t> before,
                                     const std::vector<TargetSize>& now) {
  std::vector<SizeChange> changes;
  for (const TargetSize& size : now) {
    const std::string target = to_string(size.target);
    changes.push_back({target, before[target], size.stored_bytes});
    before.erase(target);
  }
  for (const auto& [target, bytes] : before) changes.push_back({target, bytes, 0});
  return changes;
}

}  // namespace

Comparison compare(const SavedCheck& baseline, const CheckReport& report) {
  Comparison comparison{Comparer(baseline, report).regressions(), {}};
  if (baseline.stored_bytes) comparison.sizes = size_changes(*baseline.stored_bytes, report.sizes);
  return comparison;
}

}  // namespace cuprobe
