#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// What a file's units mean for its package.
struct PartState {
  Verdict needed = Verdict::unknown;  ///< How the code ends that the file is of no use without.
  Cause cause = Cause::unreadable;    ///< Why.
  std::optional<Cause> refusal;       ///< Why the driver refuses code that was meant for this GPU.
  bool is_unreadable = false;
  std::uint64_t jit_ptx_bytes = 0;  ///< Without the code that is for other GPUs.
  Remedy remedy;
  Remedy refusal_remedy;
  Remedy jit_remedy;
};

/// One file on one column.
struct JudgedPart {
  const PackagePart* part;
  std::size_t file;
  FileOutcome outcome;  ///< By itself.
  PartState state;
};

using PartKind = PackagePart::Kind;
using Parts = std::vector<const JudgedPart*>;

/// The oldest driver on which the verdict holds; empty where that is newer than our tables.
std::optional<CudaVersion> assumed_driver(const Assessment& assessment, Capability gpu) {
  if (assessment.oldest_driver || !assessment.selected.empty()) return assessment.oldest_driver;
  const ArchitectureRow* known = find_architecture(gpu);
  if (known == nullptr) return std::nullopt;
  return known->first_driver;
}

bool is_usual(const Unit& unit, const PackagePart& part) {
  return unit.container != nullptr && !part.usual.empty() &&
         part.usual[unit.container - part.binary->containers.data()];
}

/// In a package that was built GPU by GPU, the unit that decides for a file. Null in any other.
const Unit* deciding_unit(const PackagePart& part, const std::vector<Unit>& units) {
  // Among narrow kernels, one for this GPU is all that can be asked.
  const bool best_counts = part.kind == PartKind::candidate;
  const Unit* deciding = nullptr;
  for (const Unit& unit : units) {
    if (!is_usual(unit, part) && !(best_counts && part.usual.empty())) continue;
    if (unit.choice.cause == Cause::empty_image) continue;
    if (deciding == nullptr ||
        is_better(outcome_of(unit.choice.cause), outcome_of(deciding->choice.cause)) == best_counts)
      deciding = &unit;
  }
  return deciding;
}

/// From the file's own verdict alone.
PartState state_of(const Assessment& assessment, std::optional<Cause> cause) {
  PartState state;
  const bool is_open =
      assessment.verdict == Verdict::unknown && assessment.general == Verdict::fails;
  state.needed = is_open ? Verdict::unknown : assessment.general;
  state.cause = cause.value_or(Cause::unreadable);
  return state;
}

PartState state_of(const PackagePart& part, const std::vector<Unit>& units,
                   const DetailedAssessment& detailed, const Platform& platform,
                   bool can_use_compat) {
  PartState state = state_of(detailed.assessment, detailed.cause);
  // A package is never judged more harshly than its files would be alone.
  const Unit* deciding = deciding_unit(part, units);
  if (deciding != nullptr && !is_better(state.needed, outcome_of(deciding->choice.cause))) {
    state.cause = deciding->choice.cause;
    state.needed = outcome_of(state.cause);
  } else {
    deciding =
        find_first(units, [&](const Unit& unit) { return unit.choice.cause == state.cause; });
  }
  const Unit* refused = nullptr;
  const Unit* compiled = nullptr;
  for (const Unit& unit : units) {
    const Cause cause = unit.choice.cause;
    if (unit.container == nullptr) state.is_unreadable = true;
    if (!unit.general && !is_usual(unit, part)) continue;
    state.jit_ptx_bytes += jit_ptx_bytes(unit);
    if (outcome_of(cause) == Verdict::jit) compiled = &unit;
    if (outcome_of(cause) == Verdict::fails &&
        (lies_with_driver(cause) || cause == Cause::ptx_for_other_gpu))
      refused = &unit;
  }
  const auto remedy_of = [&](const Unit* unit) {
    return unit != nullptr ? remedy_for(*unit, *part.binary, platform, can_use_compat) : Remedy();
  };
  if (refused != nullptr) state.refusal = refused->choice.cause;
  state.remedy = remedy_of(deciding);
  state.refusal_remedy = remedy_of(refused);
  state.jit_remedy = remedy_of(compiled != nullptr ? compiled : deciding);
  return state;
}

/// The driver's word goes before ours.
void take_confirmation(const std::shared_ptr<const Confirmation>& confirmation,
                       JudgedPart& judged) {
  FileOutcome& outcome = judged.outcome;
  outcome.confirmation = confirmation;
  if (confirmation->settled + confirmation->disagreed == 0) return;
  outcome.assessment = confirmation->assessment;
  const Verdict general = outcome.assessment.general;
  if (general == Verdict::native) outcome.cause = Cause::loaded_by_driver;
  if (general == Verdict::jit) outcome.cause = Cause::compiled_by_driver;
  if (general == Verdict::fails) outcome.cause = Cause::refused_by_driver;
  judged.state = state_of(outcome.assessment, outcome.cause);
}

/// A file that belongs to no package is a PackagePart of the default kind.
JudgedPart judge_file(const PackagePart& part, std::size_t column_index, const Survey& survey,
                      const Question& question) {
  const Column& column = question.columns[column_index];
  const Platform platform = platform_for(part.file->location, column, survey);
  const Wording wording{Audience::builder, can_use_compat(column), true,
                        question.cache_disabled_by};
  std::vector<Unit> units = find_units(*part.binary, platform);
  DetailedAssessment detailed = conclude(units, *part.binary, platform, question.policy, wording);

  const auto file = static_cast<std::size_t>(part.file - survey.code.data());
  JudgedPart judged{
      &part, file, {}, state_of(part, units, detailed, platform, wording.can_use_compat)};
  FileOutcome& outcome = judged.outcome;
  outcome.assessment = std::move(detailed.assessment);
  outcome.cause = detailed.cause;
  outcome.driver = column.platform.driver ? column.platform.driver
                                          : assumed_driver(outcome.assessment, platform.gpu);
  for (const Unit& unit : units) outcome.jit_ptx_bytes += jit_ptx_bytes(unit);
  if (const auto known = question.evidence.find({file, column_index});
      known != question.evidence.end()) {
    if (known->second.confirmation) take_confirmation(known->second.confirmation, judged);
    if (!known->second.missing_kernels.empty())
      outcome.assessment.missing_kernels = known->second.missing_kernels;
  }
  return judged;
}

Verdict end_of(const JudgedPart& judged) {
  if (judged.state.refusal) return Verdict::fails;
  if (judged.state.is_unreadable && judged.state.needed != Verdict::fails) return Verdict::unknown;
  return judged.state.needed;
}

/// Between two that fail, one that a newer driver would load is the nearer miss.
bool ends_better(const JudgedPart* a, const JudgedPart* b) {
  if (end_of(*a) != end_of(*b)) return is_better(end_of(*a), end_of(*b));
  if (end_of(*a) != Verdict::fails) return false;
  if (a->state.refusal && b->state.refusal) {
    return a->outcome.assessment.oldest_driver < b->outcome.assessment.oldest_driver;
  }
  return a->state.refusal.has_value();
}

/// The files that the package turns to on this GPU, and of those the ones that it must have.
struct Selection {
  Parts used;
  Parts required;
};

Selection select_parts(const std::vector<JudgedPart>& parts) {
  std::vector<Parts> choices;  // The package takes one file from each.
  std::map<std::size_t, Parts> alternatives;
  for (const JudgedPart& judged : parts) {
    const PackagePart& part = *judged.part;
    if (part.kind == PartKind::data || part.kind == PartKind::extra) continue;
    if (part.alternatives) {
      alternatives[*part.alternatives].push_back(&judged);
    } else {
      choices.push_back({&judged});
    }
  }
  for (const auto& group : alternatives) choices.push_back(group.second);

  Selection selection;
  Parts candidates;
  for (const Parts& choice : choices) {
    const JudgedPart* best = *std::min_element(choice.begin(), choice.end(), ends_better);
    selection.used.push_back(best);
    const bool is_core =
        any(choice, [](const auto* each) { return each->part->kind == PartKind::core; });
    // Neither a refusal by the driver nor code that we cannot read is a gap that the builder chose.
    if (is_core || best->state.refusal || best->state.is_unreadable) {
      selection.required.push_back(best);
    }
    if (best->part->kind == PartKind::candidate) candidates.push_back(best);
  }
  if (!candidates.empty()) {
    const JudgedPart* best = *std::min_element(candidates.begin(), candidates.end(), ends_better);
    if (!includes(selection.required, best)) selection.required.push_back(best);
  }
  return selection;
}

/// A driver that does not know the GPU loads nothing at all, not even data.
void require_a_working_driver(const std::vector<JudgedPart>& parts, Parts& required) {
  const JudgedPart* refused = find_first(parts, [](const JudgedPart& judged) {
    return judged.state.refusal == Cause::gpu_too_new || judged.state.refusal == Cause::gpu_dropped;
  });
  if (refused != nullptr && required.empty()) required.push_back(refused);
}

/// Missing code goes before the driver, since no driver would mend it.
void blame(Parts faulty, PackageOutcome& outcome, Remedy& remedy) {
  const auto lacks_code = [](const JudgedPart* judged) {
    return judged->state.needed == Verdict::fails && !lies_with_driver(judged->state.cause);
  };
  std::stable_partition(faulty.begin(), faulty.end(), lacks_code);
  const PartState& first = faulty[0]->state;
  outcome.cause = lacks_code(faulty[0]) ? first.cause : first.refusal.value_or(first.cause);
  remedy = outcome.cause == first.cause ? first.remedy : first.refusal_remedy;
  for (const JudgedPart* judged : faulty) {
    if (remedy.newer_driver)
      remedy.newer_driver = std::max(remedy.newer_driver, judged->outcome.assessment.oldest_driver);
  }
  for (const JudgedPart* judged : faulty) outcome.at_fault.push_back(judged->file);
}

Parts ending_in(Verdict verdict, Parts parts) {
  remove_where(parts, [&](const JudgedPart* judged) { return end_of(*judged) != verdict; });
  return parts;
}

/// Files in which nothing loads come first.
std::vector<std::size_t> unavailable_in(const std::vector<JudgedPart>& parts) {
  std::vector<std::size_t> whole;
  std::vector<std::size_t> in_part;
  for (const JudgedPart& judged : parts) {
    const UnitCounts& units = judged.outcome.assessment.units;
    // Cubins that a library keeps as data are no units where they do not load.
    const bool has_only_unfit_data = judged.outcome.assessment.verdict == Verdict::no_device_code &&
                                     any(judged.part->binary->containers, is_embedded);
    if (units.fails + units.unknown == 0 && !has_only_unfit_data) continue;
    if (units.native + units.jit == 0) {
      whole.push_back(judged.file);
    } else {
      in_part.push_back(judged.file);
    }
  }
  whole.insert(whole.end(), in_part.begin(), in_part.end());
  return whole;
}

/// For a package whose core loads.
void apply(const Policy& policy, const Parts& used, PackageOutcome& outcome, Remedy& remedy) {
  std::vector<std::size_t> compiled;
  for (const JudgedPart* judged : used) {
    const PartState& state = judged->state;
    const bool pays = state.needed == Verdict::jit ||
                      (state.needed == Verdict::native && state.jit_ptx_bytes > 0);
    if (!pays) continue;
    if (compiled.empty()) remedy = state.jit_remedy;
    compiled.push_back(judged->file);
    outcome.jit_ptx_bytes += state.jit_ptx_bytes;
    outcome.cause = Cause::ptx_loads;
  }
  const bool is_limited = !outcome.unavailable.empty();
  outcome.verdict = is_limited ? PackageVerdict::limited : PackageVerdict::runs;
  if (policy.require_native) outcome.at_fault = compiled;
  if (policy.require_complete) {
    remove_where(outcome.at_fault, [&](std::size_t i) { return includes(outcome.unavailable, i); });
    outcome.at_fault.insert(outcome.at_fault.end(), outcome.unavailable.begin(),
                            outcome.unavailable.end());
  }
  outcome.passed = outcome.at_fault.empty();
  outcome.concern = is_limited ? Concern::specialised : Concern::native;
  if (!compiled.empty()) outcome.concern = Concern::jit;
  if (!outcome.passed) outcome.concern = Concern::rejected;
}

PackageOutcome package_outcome(const std::vector<JudgedPart>& parts, const Policy& policy,
                               Remedy& remedy) {
  Selection selection = select_parts(parts);
  require_a_working_driver(parts, selection.required);
  PackageOutcome outcome;
  outcome.unavailable = unavailable_in(parts);
  for (const JudgedPart* judged : selection.used) {
    outcome.oldest_driver =
        std::max(outcome.oldest_driver, judged->outcome.assessment.oldest_driver);
  }
  if (const Parts failing = ending_in(Verdict::fails, selection.required); !failing.empty()) {
    outcome.verdict = PackageVerdict::fails;
    outcome.concern = Concern::rejected;
    blame(failing, outcome, remedy);
    if (!lies_with_driver(*outcome.cause)) outcome.oldest_driver.reset();
  } else if (const Parts open = ending_in(Verdict::unknown, selection.required); !open.empty()) {
    blame(open, outcome, remedy);
  } else {
    apply(policy, selection.used, outcome, remedy);
  }
  return outcome;
}

/// A file of a package passes unless the package holds it at fault.
void judge_on(std::size_t column, const Survey& survey, const Question& question,
              JudgedPackage& package, Verdicts& verdicts) {
  std::vector<JudgedPart> judged;
  std::optional<CudaVersion> driver;
  for (const PackagePart& part : package.parts) {
    driver = std::max(
        driver, judged.emplace_back(judge_file(part, column, survey, question)).outcome.driver);
  }
  PackageOutcome outcome =
      package_outcome(judged, question.policy, package.remedies.emplace_back());
  outcome.driver = !question.columns[column].platform.driver && outcome.oldest_driver
                       ? outcome.oldest_driver
                       : driver;
  const std::set<std::size_t> at_fault(outcome.at_fault.begin(), outcome.at_fault.end());
  for (JudgedPart& each : judged) {
    Assessment& assessment = each.outcome.assessment;
    assessment.passed = at_fault.count(each.file) == 0;
    assessment.undecided = !assessment.passed && outcome.verdict == PackageVerdict::unknown;
    verdicts.files[each.file].outcomes.push_back(std::move(each.outcome));
  }
  package.outcomes.push_back(std::move(outcome));
}

std::vector<JudgedPackage> packages_with_code(const Survey& survey) {
  std::vector<JudgedPackage> packages;
  std::map<const Distribution*, std::size_t> index_of;
  std::map<std::string_view, std::set<const Distribution*>> needed_by;
  for (std::size_t file = 0; file < survey.code.size(); ++file) {
    const Distribution* owner = survey.code_owners[file];
    if (owner == nullptr) continue;
    if (index_of.emplace(owner, packages.size()).second) packages.emplace_back().package = owner;
    packages[index_of[owner]].files.push_back(file);
    for (const std::string& name : survey.code[file].binary.needed) needed_by[name].insert(owner);
  }
  std::map<const Distribution*, std::set<std::string>> linked;
  for (const SurveyedFile& file : survey.files) {
    for (const std::string& name : file.linkage.needed)
      linked[file.owner].insert(lower(file_name(name)));
  }
  for (JudgedPackage& package : packages) {
    std::set<const Distribution*> users{package.package};
    std::vector<const CodeFile*> files;
    for (const std::size_t file : package.files) {
      const auto found =
          needed_by.find(files.emplace_back(&survey.code[file])->binary.soname.value_or(""));
      if (found != needed_by.end()) users.insert(found->second.begin(), found->second.end());
    }
    // In an environment, a library may also be opened by a package that does not link it.
    const bool has_users = users.size() > 1 || (package.package->installed && packages.size() > 1);
    package.parts = parts_of(*package.package, files, linked[package.package], has_users);
    for (const JudgedPackage& other : packages) {
      if (other.package->needs(package.package->normal_name)) users.insert(other.package);
    }
    package.users = users.size() - 1;
    for (PackagePart& part : package.parts) {
      if (is_passed_over(part.file->location, package.package, survey)) part.kind = PartKind::extra;
    }
  }
  return packages;
}

Concern worst_of(const std::vector<PackageOutcome>& outcomes) {
  Concern worst = Concern::no_device_code;
  for (const PackageOutcome& outcome : outcomes) worst = std::max(worst, outcome.concern);
  return worst;
}

/// Worst first. NVIDIA's libraries come with whatever installed them, and a framework's add-ons
/// follow its build, so the package that others rely on is the one to change.
bool is_likelier_culprit(const JudgedPackage& a, const JudgedPackage& b) {
  return std::tuple(worst_of(b.outcomes), a.is_nvidias(), b.users, a.package->name) <
         std::tuple(worst_of(a.outcomes), b.is_nvidias(), a.users, b.package->name);
}

}  // namespace

bool JudgedPackage::is_nvidias() const {
  return !any(parts, [](const PackagePart& part) { return !chooses_for_itself(*part.binary); });
}

Verdicts judge_code(const Survey& survey, const Question& question) {
  Verdicts verdicts{{}, packages_with_code(survey)};
  for (const CodeFile& file : survey.code) verdicts.files.push_back({file.binary.path, {}});
  for (std::size_t column = 0; column < question.columns.size(); ++column) {
    for (JudgedPackage& package : verdicts.packages)
      judge_on(column, survey, question, package, verdicts);
    for (std::size_t file = 0; file < survey.code.size(); ++file) {
      if (survey.code_owners[file] != nullptr) continue;
      PackagePart alone;
      alone.file = &survey.code[file];
      alone.binary = &alone.file->binary;
      verdicts.files[file].outcomes.push_back(judge_file(alone, column, survey, question).outcome);
    }
  }
  for (JudgedPackage& package : verdicts.packages) {
    if (package.package->normal_name == "torch")
      package.better_build = torch_build_for(*package.package, survey, question.columns);
  }
  std::stable_sort(verdicts.packages.begin(), verdicts.packages.end(), is_likelier_culprit);
  for (std::size_t i = 0; i < verdicts.packages.size(); ++i) {
    for (const std::size_t file : verdicts.packages[i].files) verdicts.files[file].package = i;
  }
  return verdicts;
}

bool is_better(Verdict a, Verdict b) {
  constexpr Verdict kBestFirst[] = {Verdict::native, Verdict::jit, Verdict::unknown};
  const auto place = [&](Verdict verdict) {
    return std::find(std::begin(kBestFirst), std::end(kBestFirst), verdict);
  };
  return place(a) < place(b);
}

Concern concern_of(const CheckedPackage& package) { return worst_of(package.outcomes); }

Concern concern_of(const CheckedFile& file) {
  Concern worst = Concern::no_device_code;
  for (const FileOutcome& outcome : file.outcomes)
    worst = std::max(worst, concern_of(outcome.assessment));
  return worst;
}

const char* to_string(PackageVerdict verdict) {
  return name_of(verdict, "runs", "limited", "fails", "unknown");
}

}  // namespace cuprobe
