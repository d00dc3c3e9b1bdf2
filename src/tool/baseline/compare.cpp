#include "tool/baseline/compare.hpp"

#include <deque>

#include "tool/rules/findings.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// Further folders up tell no two files apart in practice.
constexpr std::size_t kMostParts = 16;

/// A number of a version, or Python's tag: the "310" of "cpython-310", or "cp310".
bool is_version(std::string_view word) {
  if (!consume(word, "cp")) consume(word, "v");
  return parse_number(word).has_value();
}

/// Without hashes and versions: "libk.so" for "libk-1a2b3c4d.so.1.0". The "126" of
/// "libk_cuda126.so" stays, since it tells one file from its neighbour, and so does a "+cu126".
std::string lasting_name(std::string_view name) {
  std::size_t end = std::min(name.find_first_of(".-+"), name.size());
  std::string kept(name.substr(0, end));
  while (end < name.size()) {
    const std::size_t start = end;
    end = std::min(name.find_first_of(".-+", start + 1), name.size());
    const std::string_view word = name.substr(start + 1, end - start - 1);
    if (!is_hash(word) && !is_version(word)) kept += name.substr(start, end - start);
  }
  return kept;
}

/// What is left of an extension module's name without its tag: "_C.so" for "_C.abi3.so".
std::string bare_name(std::string_view name) {
  std::string lasting = lasting_name(name);
  const std::size_t first = lasting.find('.');
  if (first == std::string::npos) return lasting;
  return lasting.substr(0, first) + lasting.substr(lasting.rfind('.'));
}

std::string same_name(std::string_view name) { return std::string(name); }

using Rename = std::string (*)(std::string_view);

/// The last `parts` names of a path, the file's first.
std::string key_of(std::string_view path, std::size_t parts, Rename rename) {
  const std::size_t cut = path.find_last_of("/!");
  std::string key = rename(path.substr(cut + 1));
  for (std::size_t end = cut; parts > 1 && end != std::string_view::npos && end > 0; --parts) {
    const std::size_t start = path.find_last_of("/!", end - 1);
    key += '/' + lasting_name(path.substr(start + 1, end - start - 1));
    end = start;
  }
  return key;
}

class Matcher {
 public:
  Matcher(const std::vector<std::string>& before, const std::vector<std::string>& now)
      : before_(before), now_(now), taken_(before.size()), matches_(now.size()) {}

  /// Pairs what is still single and has equal keys, in order.
  void pair_by(std::size_t parts, Rename rename) {
    std::map<std::string, std::deque<std::size_t>> waiting;
    for (std::size_t i = 0; i < before_.size(); ++i) {
      if (!taken_[i]) waiting[key_of(before_[i], parts, rename)].push_back(i);
    }
    for (std::size_t i = 0; i < now_.size() && !waiting.empty(); ++i) {
      if (matches_[i]) continue;
      const auto twins = waiting.find(key_of(now_[i], parts, rename));
      if (twins == waiting.end()) continue;
      matches_[i] = twins->second.front();
      taken_[*matches_[i]] = true;
      twins->second.pop_front();
      if (twins->second.empty()) waiting.erase(twins);
    }
  }

  const std::vector<std::optional<std::size_t>>& matches() const { return matches_; }

 private:
  const std::vector<std::string>& before_;
  const std::vector<std::string>& now_;
  std::vector<bool> taken_;
  std::vector<std::optional<std::size_t>> matches_;
};

}  // namespace

std::vector<std::optional<std::size_t>> match_files(const std::vector<std::string>& before,
                                                    const std::vector<std::string>& now) {
  if (before.size() == 1 && now.size() == 1) return {0};
  Matcher matcher(before, now);
  // The surest pairs first: the most folders in common, and then the least renamed.
  for (std::size_t parts = kMostParts; parts > 0; --parts) {
    for (const Rename rename : {same_name, lasting_name, bare_name}) matcher.pair_by(parts, rename);
  }
  return matcher.matches();
}

namespace {

using SavedOutcomes = std::map<std::size_t, SavedOutcome>;

std::string name_of(const SavedColumn& column) {
  return column.driver.empty() ? column.gpu : cat(column.gpu, " with driver ", column.driver);
}

/// The baseline's column for one of ours. Empty where the baseline found no code at all.
std::optional<std::size_t> twin_of(const Column& column, const SavedCheck& baseline) {
  if (baseline.columns.empty()) return std::nullopt;
  const auto& driver = column.platform.driver;
  const SavedColumn wanted{sm_name(column.platform.gpu), driver ? to_string(*driver) : ""};
  const SavedColumn* twin =
      find_first(baseline.columns, [&](const auto& c) { return c == wanted; });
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

std::string state_of(const UnitCounts& units) {
  std::vector<std::string> parts;
  if (units.native > 0) parts.push_back(cat(units.native, " native"));
  if (units.jit > 0) parts.push_back(cat(units.jit, " by JIT"));
  if (units.fails > 0) parts.push_back(cat(units.fails, " failing"));
  if (units.unknown > 0) parts.push_back(cat(units.unknown, " unknown"));
  return parts.empty() ? "no device code" : join(parts);
}

/// New kernels for other GPUs are no loss. Code that loaded and no longer does is one, even where
/// its package can do without it.
bool is_worse(const SavedOutcome& before, const Assessment& now) {
  const UnitCounts& had = before.units;
  const UnitCounts& has = now.units;
  const bool more_missing = has.fails + has.unknown > had.fails + had.unknown;
  const bool general_fell = is_better(before.general, now.general);
  if (loading(has) < loading(had) && (more_missing || loading(has) == 0)) return true;
  if (has.native < had.native && has.jit > had.jit) return true;
  if (now.passed) return general_fell && now.general == Verdict::jit;
  return general_fell || more_missing || has.jit > had.jit;
}

bool passes(const Finding& finding) {
  return finding.severity != Severity::error && !leaves_undecided(finding);
}

class Comparer {
 public:
  Comparer(const SavedCheck& baseline, const CheckReport& report)
      : baseline_(baseline), report_(report) {
    for (const auto& [path, outcomes] : baseline.files) {
      saved_paths_.push_back(path);
      saved_outcomes_.push_back(&outcomes);
    }
    std::vector<std::string> paths;
    for (const CheckedFile& file : report.files) paths.push_back(file.path);
    matches_ = match_files(saved_paths_, paths);
  }

  std::vector<Regression> regressions() {
    for (std::size_t column = 0; column < report_.columns.size(); ++column) {
      const auto twin = twin_of(report_.columns[column], baseline_);
      compare_files(column, twin);
      if (twin) compare_packages(column, *twin);
    }
    compare_findings();
    return std::move(found_);
  }

 private:
  SavedOutcome saved(std::optional<std::size_t> file, std::optional<std::size_t> twin) const {
    if (file && twin) {
      const auto outcome = saved_outcomes_[*file]->find(*twin);
      if (outcome != saved_outcomes_[*file]->end()) return outcome->second;
    }
    return {Verdict::no_device_code, true, {}};
  }

  void compare_files(std::size_t column, std::optional<std::size_t> twin) {
    std::vector<bool> is_gone(saved_paths_.size(), true);
    bool has_successor = false;
    for (std::size_t i = 0; i < report_.files.size(); ++i) {
      const Assessment& now = report_.files[i].outcomes[column].assessment;
      if (matches_[i]) is_gone[*matches_[i]] = false;
      if (!matches_[i] && loading(now.units) > 0) has_successor = true;
      const SavedOutcome before = saved(matches_[i], twin);
      if (!is_worse(before, now)) continue;
      const std::string change = matches_[i] ? cat("its units were ", state_of(before.units),
                                                   ", and are now ", state_of(now.units))
                                             : "it is new, and does not pass: " + now.reason;
      const bool undecided =
          now.units.unknown > before.units.unknown && now.units.fails <= before.units.fails;
      found_.push_back({report_.files[i].path, column, change, undecided});
    }
    // Beside a new file that loads, one that is gone may only have been renamed or replaced.
    for (std::size_t i = 0; i < saved_paths_.size() && !has_successor; ++i) {
      if (!is_gone[i] || loading(saved(i, twin).units) == 0) continue;
      found_.push_back({saved_paths_[i], column, "its code loaded, and is gone", false});
    }
  }

  void compare_packages(std::size_t column, std::size_t twin) {
    std::map<std::string, std::size_t> not_loading;
    for (const CheckedPackage& package : report_.packages) {
      const PackageVerdict verdict = package.outcomes[column].verdict;
      if (verdict == PackageVerdict::runs || verdict == PackageVerdict::limited) continue;
      const auto before = baseline_.packages.find({package.package.name, twin});
      if (before == baseline_.packages.end() || before->second.loading == 0) continue;
      if (++not_loading[package.package.name] <= before->second.not_loading) continue;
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

  /// A finding's words name versions and paths, so it is known again by its id and its subjects.
  void compare_findings() {
    std::map<std::string, std::vector<const Finding*>> known;
    for (const Finding& finding : baseline_.findings) {
      if (!passes(finding)) known[finding.id].push_back(&finding);
    }
    std::set<std::string> told;
    for (const Finding& finding : report_.findings) {
      if (passes(finding)) continue;
      // Both lists have the worst first.
      std::vector<const Finding*>& before = known[finding.id];
      const bool is_known = !before.empty() && before.front()->severity <= finding.severity;
      if (is_known) before.erase(before.begin());
      const std::vector<std::string> added = new_subjects(finding.id);
      if (is_known && (added.empty() || told.count(finding.id) > 0)) continue;
      told.insert(finding.id);
      found_.push_back({finding.id, std::nullopt,
                        is_known ? "it now also concerns " + join(added) : "it is new",
                        leaves_undecided(finding)});
    }
  }

  const SavedCheck& baseline_;
  const CheckReport& report_;
  std::vector<std::string> saved_paths_;
  std::vector<const SavedOutcomes*> saved_outcomes_;
  std::vector<std::optional<std::size_t>> matches_;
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
