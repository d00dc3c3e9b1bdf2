#include "tool/present/check.hpp"

namespace cuprobe {
namespace {

using ColumnList = std::vector<std::size_t>;

/// A list of files stops before it passes this length, so that a reason stays one line.
constexpr std::size_t kListLength = 100;
constexpr std::size_t kKernelLength = 40;

/// At least the first item, and a count of those that do not fit.
std::string short_list(const std::vector<std::string>& items) {
  std::vector<std::string> shown;
  std::size_t length = 0;
  for (const std::string& item : items) {
    length += item.size();
    if (!shown.empty() && length > kListLength) break;
    shown.push_back(item);
  }
  if (shown.size() < items.size()) shown.push_back(cat(items.size() - shown.size(), " more"));
  return in_words(shown);
}

/// One thing that can be said of a package on a column.
enum class Topic { failure, jit, limits };

class Explainer {
 public:
  Explainer(const JudgedPackage& package, const std::vector<CheckedFile>& files,
            const Question& question)
      : package_(package), files_(files), question_(question) {
    for (std::size_t i = 0; i < package.parts.size(); ++i)
      parts_[package.files[i]] = &package.parts[i];
  }

  std::vector<Topic> topics(std::size_t column) const {
    const PackageOutcome& outcome = package_.outcomes[column];
    if (outcome.verdict == PackageVerdict::fails || outcome.verdict == PackageVerdict::unknown) {
      return {Topic::failure};
    }
    std::vector<Topic> topics;
    if (outcome.cause) topics.push_back(Topic::jit);
    if (outcome.verdict == PackageVerdict::limited) topics.push_back(Topic::limits);
    return topics;
  }

  /// What follows the GPU's name. Columns for which it is equal share an explanation.
  std::string detail(Topic topic, std::size_t column) const {
    const PackageOutcome& outcome = package_.outcomes[column];
    if (topic == Topic::limits) return limits(column);
    if (topic == Topic::jit)
      return " through a JIT, with " + jit_cost(outcome.jit_ptx_bytes, question_.cache_disabled_by);
    const std::size_t first = outcome.at_fault[0];
    if (outcome.verdict == PackageVerdict::unknown) {
      return cat(": ", name_of(first), ": ", assessment(first, column).reason);
    }
    if (lies_with_driver(*outcome.cause)) return ": " + refusal(column);
    if (!something_else_loads(column)) return "";
    std::vector<std::string> files;
    for (const std::size_t file : outcome.at_fault) files.push_back(missing_part(file, column));
    return " in " + short_list(files);
  }

  Explanation explain(Topic topic, const ColumnList& columns) const {
    const PackageOutcome& outcome = package_.outcomes[columns[0]];
    Explanation explanation{columns, concern(topic, columns[0]), {}, fix(topic, columns)};
    ExplanationDetails details;
    if (explanation.fix && has_better_build(package_.remedies[columns[0]]))
      details.command = package_.better_build->command;
    details.severity = severity(topic, columns[0]);
    explanation.reserved = std::make_shared<ExplanationDetails>(std::move(details));
    const char* verb = " runs on the ";
    if (nothing_loads(columns[0])) verb = " has only optional code, and none for the ";
    if (outcome.verdict == PackageVerdict::unknown) verb = " may not run on the ";
    if (outcome.verdict == PackageVerdict::fails) {
      verb = lies_with_driver(*outcome.cause) ? " does not load on the " : " has no code for the ";
    }
    explanation.reason =
        printable(cat(package_.package->title(), verb, labels(columns), detail(topic, columns[0])));
    return explanation;
  }

  std::string simply_runs(std::size_t column) const {
    return printable(cat(package_.package->title(), " runs on the ", labels({column})));
  }

  Concern concern(Topic topic, std::size_t column) const {
    const PackageOutcome& outcome = package_.outcomes[column];
    if (topic == Topic::failure) return outcome.concern;
    if (topic == Topic::jit)
      return question_.policy.require_native ? Concern::rejected : Concern::jit;
    return question_.policy.require_complete ? Concern::rejected : Concern::specialised;
  }

 private:
  const Assessment& assessment(std::size_t file, std::size_t column) const {
    return files_[file].outcomes[column].assessment;
  }

  bool loads_in_part(std::size_t file, std::size_t column) const {
    const UnitCounts& units = assessment(file, column).units;
    return units.native + units.jit > 0;
  }

  bool nothing_loads(std::size_t column) const {
    return !any(package_.files, [&](std::size_t file) { return loads_in_part(file, column); });
  }

  std::optional<Severity> severity(Topic topic, std::size_t column) const {
    if (concern(topic, column) == Concern::rejected) return Severity::error;
    if (topic == Topic::limits) {
      const bool loses_module = any(package_.outcomes[column].unavailable,
                                    [&](std::size_t file) { return is_lost(file, column); });
      return loses_module ? std::optional(Severity::note) : std::nullopt;
    }
    // The makers of a package that has cubins for this GPU chose to leave the rest to the JIT.
    const auto has_cubins = [&](std::size_t file) {
      return assessment(file, column).units.native > 0 &&
             !chooses_for_itself(*parts_.at(file)->binary);
    };
    const bool is_by_design =
        topic == Topic::jit && package_.package->installed && any(package_.files, has_cubins);
    return is_by_design ? Severity::note : Severity::warning;
  }

  bool something_else_loads(std::size_t column) const {
    return any(package_.files, [&](std::size_t file) {
      return parts_.at(file)->kind == PackagePart::Kind::core && loads_in_part(file, column);
    });
  }

  std::string name_of(std::size_t file) const {
    return path_within(*package_.package, files_[file].path);
  }

  std::string labels(const ColumnList& columns) const {
    std::vector<std::string> names;
    for (const std::size_t column : columns) {
      const std::string& label = question_.columns[column].label;
      if (!includes(names, label)) names.push_back(label);
    }
    constexpr std::size_t kMostNames = 5;
    return names.size() > kMostNames ? first_few(names, kMostNames - 1) : in_words(names);
  }

  /// "a.so", or "part of a.so, such as gemm()".
  std::string missing_part(std::size_t file, std::size_t column) const {
    if (!loads_in_part(file, column)) return name_of(file);
    const std::vector<std::string>& kernels = assessment(file, column).missing_kernels;
    if (kernels.empty() || name_of(file).size() > kKernelLength) return "part of " + name_of(file);
    std::string kernel = kernels[0];
    if (kernel.size() > kKernelLength) kernel.replace(kKernelLength, kernel.size(), "...");
    return cat("part of ", name_of(file), " (such as ", kernel, ')');
  }

  /// Whether nothing of a module or a library loads, and no alternative serves in its place.
  bool is_lost(std::size_t file, std::size_t column) const {
    const PackagePart& part = *parts_.at(file);
    const auto serves_in_its_place = [&](const auto& other) {
      return part.alternatives && other.second->alternatives == part.alternatives &&
             loads_in_part(other.first, column);
    };
    const bool is_spare =
        part.kind == PackagePart::Kind::extra || part.kind == PackagePart::Kind::data;
    return !is_spare && !loads_in_part(file, column) && !any(parts_, serves_in_its_place);
  }

  /// The bytes cannot show whether a package can do without its largest file, so that is said
  /// first.
  std::string limits(std::size_t column) const {
    const auto has_fewer_units = [](const auto& a, const auto& b) {
      return count_units(*a.second->binary) < count_units(*b.second->binary);
    };
    const auto [largest, part] = *std::max_element(parts_.begin(), parts_.end(), has_fewer_units);
    const bool is_at_risk = count_units(*part->binary) > 1 && is_lost(largest, column);
    return cat(is_at_risk ? " only if it can do without its largest file, " + name_of(largest) : "",
               "; unavailable: ", unavailable(column));
  }

  std::string unavailable(std::size_t column) const {
    std::vector<std::string> items;
    std::vector<std::size_t> data;
    std::vector<std::size_t> files = package_.outcomes[column].unavailable;
    // Beside a module that is lost, code for other GPUs is not worth a mention.
    if (any(files, [&](std::size_t file) { return is_lost(file, column); })) {
      remove_where(files, [&](std::size_t file) { return !is_lost(file, column); });
    }
    for (const std::size_t file : files) {
      const PackagePart& part = *parts_.at(file);
      if (part.kind == PackagePart::Kind::data) {
        data.push_back(file);
        continue;
      }
      const auto cause = files_[file].outcomes[column].cause;
      const bool is_refused = cause && lies_with_driver(*cause) && !loads_in_part(file, column);
      items.push_back(missing_part(file, column) + (is_refused ? " (needs a newer driver)" : ""));
    }
    if (data.size() == 1) items.push_back(name_of(data[0]));
    if (data.size() > 1) items.push_back(cat(data.size(), " files of loose kernels"));
    return short_list(items);
  }

  std::string refusal(std::size_t column) const {
    const PackageOutcome& outcome = package_.outcomes[column];
    const Platform& platform = question_.columns[column].platform;
    const std::string driver = driver_name(platform.driver.value_or(CudaVersion{}));
    switch (*outcome.cause) {
      case Cause::jit_disabled:
        return cat("it needs a JIT, which ", platform.jit.disabled_by.value_or(""), " forbids");
      case Cause::gpu_too_new: return cat("a driver for ", driver, " does not know this GPU");
      case Cause::gpu_dropped: return cat("a driver for ", driver, " has dropped this GPU");
      case Cause::ptx_too_new: return cat("its PTX is too new for a driver for ", driver);
      default: return cat("its code is too new for a driver for ", driver);
    }
  }

  bool has_better_build(const Remedy& remedy) const {
    return package_.better_build && remedy.build != Remedy::Build::none && !remedy.unset &&
           !remedy.older_driver;
  }

  /// A wheel's builder may be testing it, so it also gets the compiler's flags.
  std::optional<Fix> fix(Topic topic, const ColumnList& columns) const {
    if (topic == Topic::limits) return std::nullopt;
    Remedy remedy = package_.remedies[columns[0]];
    for (const std::size_t column : columns) merge(package_.remedies[column], remedy);
    if (has_better_build(remedy)) remedy.known_build = package_.better_build->title;
    std::optional<Fix> fix = fix_for(Audience::installer, remedy);
    if (fix && !package_.package->installed && !remedy.flags.empty())
      fix->add = combine_flags(remedy.flags);
    return fix;
  }

  const JudgedPackage& package_;
  const std::vector<CheckedFile>& files_;
  const Question& question_;
  std::map<std::size_t, const PackagePart*> parts_;
};

/// The columns of which the same is said.
struct ColumnGroup {
  Topic topic;
  Concern concern;
  std::string detail;
  ColumnList columns;
};

std::string note_on(const Exclusion& exclusion) {
  std::vector<std::string> counts;
  if (exclusion.files > 0) counts.push_back(count_of(exclusion.files, "file"));
  if (exclusion.folders > 0) counts.push_back(count_of(exclusion.folders, "folder"));
  if (counts.empty()) return cat("The exclusion '", exclusion.glob, "' matched nothing.");
  return cat("The exclusion '", exclusion.glob, "' left out ", join(counts, " and "), '.');
}

/// One line however many there are, so that they do not bury the answer.
std::string note_on(const std::vector<Error>& unread_data) {
  const Error& first = unread_data.front();
  std::set<std::string_view> files;
  for (const Error& error : unread_data) files.insert(error.path);
  // A cut archive has an error of its own, and one for the member in which it was cut.
  for (const Error& error : unread_data) {
    const std::size_t last = error.path.rfind('!');
    if (last != std::string::npos &&
        files.count(std::string_view(error.path).substr(0, last)) > 0) {
      files.erase(error.path);
    }
  }
  return cat(count_of(files.size(), "data file"), " could not be read and had no say",
             files.size() > 1 ? ", such as " : ": ", first.path, " (", first.cause, ").");
}

std::string note_on(const ListedImage& image) {
  return cat(image.path, " is ", image.name.empty() ? "an image" : "the image " + image.name,
             image.platform.empty() ? "" : " for " + image.platform, '.');
}

void add_what_was_met(const Inventory& inventory, Remarks& remarks) {
  for (const ContainerImage& image : inventory.images) {
    remarks.images.push_back({image.path(), image.name, image.platform()});
    remarks.notes.push_back(note_on(remarks.images.back()));
  }
  for (const auto& [glob, count] : inventory.left_out) {
    remarks.excluded.push_back({glob, count.files, count.folders});
    remarks.notes.push_back(note_on(remarks.excluded.back()));
  }
  remarks.unread_data = inventory.unread_data;
  if (!remarks.unread_data.empty()) remarks.notes.push_back(note_on(remarks.unread_data));
}

}  // namespace

CheckedPackage explain(const JudgedPackage& judged, const std::vector<CheckedFile>& files,
                       const Question& question) {
  CheckedPackage package{*judged.package, judged.is_nvidias(), judged.files, judged.outcomes, {}};
  const Explainer explainer(judged, files, question);
  std::vector<ColumnGroup> groups;
  for (std::size_t column = 0; column < package.outcomes.size(); ++column) {
    const std::vector<Topic> topics = explainer.topics(column);
    PackageOutcome& outcome = package.outcomes[column];
    outcome.reason = explainer.simply_runs(column);
    for (const Topic topic : topics) {
      const ColumnGroup own{
          topic, explainer.concern(topic, column), explainer.detail(topic, column), {}};
      if (topic == topics[0]) {
        Explanation alone = explainer.explain(topic, {column});
        outcome.reason = std::move(alone.reason);
        outcome.fix = std::move(alone.fix);
        outcome.reserved = std::move(alone.reserved);
      } else {
        outcome.reason += printable(own.detail);
      }
      ColumnGroup* group = find_first(groups, [&](const ColumnGroup& other) {
        return other.topic == topic && other.concern == own.concern && other.detail == own.detail;
      });
      if (group == nullptr) group = &groups.emplace_back(own);
      group->columns.push_back(column);
    }
  }
  std::stable_sort(groups.begin(), groups.end(), [](const ColumnGroup& a, const ColumnGroup& b) {
    return a.concern > b.concern;
  });
  for (const ColumnGroup& group : groups) {
    package.explanations.push_back(explainer.explain(group.topic, group.columns));
  }
  return package;
}

std::optional<std::string> command_of(const Explanation& explanation) {
  return details_in(explanation.reserved).command;
}

std::optional<Severity> severity_of(const Explanation& explanation) {
  return details_in(explanation.reserved).severity;
}

BuildFlags combine(const std::vector<BuildFlags>& each) { return combine_flags(each); }

std::vector<std::string> compilers_of_unknown_version(const Inventory& inventory) {
  std::set<std::string> names = inventory.runtime_compilers;
  for (const HostFile& file : inventory.host_files) {
    if (file.compiler) names.erase(to_string(file.compiler->kind));
  }
  return {names.begin(), names.end()};
}

Remarks remarks_on(const Inventory& inventory) {
  Remarks remarks;
  remarks.errors = inventory.errors;
  remarks.files_without_code = inventory.unlisted;
  for (const CodeFile& file : inventory.code) {
    if (!has_device_code(file.binary)) ++remarks.files_without_code;
  }
  remarks.runtime_compilers.assign(inventory.runtime_compilers.begin(),
                                   inventory.runtime_compilers.end());
  add_what_was_met(inventory, remarks);
  remarks.not_found = inventory.not_found;
  const std::vector<std::string> unread = compilers_of_unknown_version(inventory);
  if (!unread.empty()) {
    remarks.notes.push_back(join(unread, " and ") +
                            " can compile kernels at run time; the version was not checked.");
  }
  return remarks;
}

}  // namespace cuprobe
