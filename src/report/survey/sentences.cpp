#include "report/survey/sentences.hpp"

#include <map>

#include <cuprobe/text.hpp>

#include "compat/reasons.hpp"
#include "platform/files.hpp"
#include "report/survey/install_advice.hpp"
#include "support/lists.hpp"
#include "support/strings.hpp"
#include "survey/packages.hpp"

namespace cuprobe {
namespace {

using Columns = std::vector<std::size_t>;

/// A list of files stops before it passes this length, so that a reason stays one line.
constexpr std::size_t kListLength = 100;
constexpr std::size_t kKernelLength = 40;

/// "a", "a and b", "a, b and c".
std::string in_words(std::vector<std::string> items) {
  if (items.size() < 2) return join(items);
  const std::string last = std::move(items.back());
  items.pop_back();
  return cat(join(items), " and ", last);
}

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
  Explainer(const CheckedPackage& package, const std::vector<PackagePart>& parts,
            const Policy& policy, const CheckReport& report)
      : package_(package), policy_(policy), report_(report) {
    for (std::size_t i = 0; i < parts.size(); ++i) parts_[package.files[i]] = &parts[i];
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
    if (topic == Topic::jit) return " through a JIT, with " + jit_cost(outcome.jit_ptx_bytes);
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

  Explanation explain(Topic topic, const Columns& columns) const {
    const PackageOutcome& outcome = package_.outcomes[columns[0]];
    Explanation explanation{columns, concern(topic, columns[0]), {}, fix(topic, columns)};
    const char* verb = " runs on the ";
    if (nothing_loads(columns[0])) verb = " has only optional code, and none for the ";
    if (outcome.verdict == PackageVerdict::unknown) verb = " may not run on the ";
    if (outcome.verdict == PackageVerdict::fails) {
      verb = lies_with_driver(*outcome.cause) ? " does not load on the " : " has no code for the ";
    }
    explanation.reason = printable(cat(title(), verb, labels(columns), detail(topic, columns[0])));
    return explanation;
  }

  std::string simply_runs(std::size_t column) const {
    return printable(cat(title(), " runs on the ", labels({column})));
  }

  Concern concern(Topic topic, std::size_t column) const {
    const PackageOutcome& outcome = package_.outcomes[column];
    if (topic == Topic::failure) return outcome.concern;
    if (topic == Topic::jit) return policy_.require_native ? Concern::rejected : Concern::jit;
    return policy_.require_complete ? Concern::rejected : Concern::specialised;
  }

 private:
  const Assessment& assessment(std::size_t file, std::size_t column) const {
    return report_.files[file].outcomes[column].assessment;
  }

  bool loads_in_part(std::size_t file, std::size_t column) const {
    const UnitCounts& units = assessment(file, column).units;
    return units.native + units.jit > 0;
  }

  bool nothing_loads(std::size_t column) const {
    return !any(package_.files, [&](std::size_t file) { return loads_in_part(file, column); });
  }

  bool something_else_loads(std::size_t column) const {
    return any(package_.files, [&](std::size_t file) {
      return parts_.at(file)->kind == PackagePart::Kind::core && loads_in_part(file, column);
    });
  }

  std::string title() const {
    const Package& package = package_.package;
    return package.version.empty() ? package.name : cat(package.name, ' ', package.version);
  }

  std::string name_of(std::size_t file) const {
    return path_within(package_.package, report_.files[file].path);
  }

  std::string labels(const Columns& columns) const {
    std::vector<std::string> names;
    for (const std::size_t column : columns) {
      const std::string& label = report_.columns[column].label;
      if (!includes(names, label)) names.push_back(label);
    }
    return in_words(names);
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

  /// The bytes cannot show whether a package can do without its largest file, so that is said
  /// first.
  std::string limits(std::size_t column) const {
    const auto has_fewer_units = [](const auto& a, const auto& b) {
      return count_units(*a.second->binary) < count_units(*b.second->binary);
    };
    const auto [largest, part] = *std::max_element(parts_.begin(), parts_.end(), has_fewer_units);
    const auto serves_in_its_place = [&, group = part->alternatives](const auto& other) {
      return group && other.second->alternatives == group && loads_in_part(other.first, column);
    };
    const bool is_lost = count_units(*part->binary) > 1 && part->kind != PackagePart::Kind::extra &&
                         part->kind != PackagePart::Kind::data && !loads_in_part(largest, column) &&
                         !any(parts_, serves_in_its_place);
    return cat(is_lost ? " only if it can do without its largest file, " + name_of(largest) : "",
               "; unavailable: ", unavailable(column));
  }

  std::string unavailable(std::size_t column) const {
    std::vector<std::string> items;
    std::vector<std::size_t> data;
    for (const std::size_t file : package_.outcomes[column].unavailable) {
      const PackagePart& part = *parts_.at(file);
      if (part.kind == PackagePart::Kind::data) {
        data.push_back(file);
        continue;
      }
      const auto cause = report_.files[file].outcomes[column].cause;
      const bool is_refused = cause && lies_with_driver(*cause) && !loads_in_part(file, column);
      items.push_back(missing_part(file, column) + (is_refused ? " (needs a newer driver)" : ""));
    }
    if (data.size() == 1) items.push_back(name_of(data[0]));
    if (data.size() > 1) items.push_back(cat(data.size(), " files of loose kernels"));
    return short_list(items);
  }

  std::string refusal(std::size_t column) const {
    const PackageOutcome& outcome = package_.outcomes[column];
    const Platform& platform = report_.columns[column].platform;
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

  /// The flags that the package's own files are advised, for every column.
  std::optional<BuildFlags> flags(const Columns& columns) const {
    std::vector<BuildFlags> all;
    for (const std::size_t column : columns) {
      const PackageOutcome& outcome = package_.outcomes[column];
      for (const std::size_t file : outcome.passed ? package_.files : outcome.at_fault) {
        const Assessment& own = assessment(file, column);
        if (!own.fix || !own.fix->add || (outcome.passed && own.units.jit == 0)) continue;
        all.push_back(*own.fix->add);
        break;
      }
    }
    if (all.empty()) return std::nullopt;
    return combine(all);
  }

  std::optional<Fix> fix(Topic topic, const Columns& columns) const {
    if (topic == Topic::limits) return std::nullopt;
    std::vector<Platform> platforms;
    std::optional<CudaVersion> needs;
    for (const std::size_t column : columns) {
      platforms.push_back(report_.columns[column].platform);
      needs = std::max(needs, package_.outcomes[column].oldest_driver);
    }
    std::vector<const Binary*> built;
    for (const auto& [file, part] : parts_) {
      if (part->kind != PackagePart::Kind::extra) built.push_back(part->binary);
    }
    const Cause cause = *package_.outcomes[columns[0]].cause;
    Fix fix{install_advice(cause, platforms, newest_toolkit(built), needs), {}};
    if (fix.text.empty()) return std::nullopt;
    if (!package_.package.installed) fix.add = flags(columns);
    return fix;
  }

  const CheckedPackage& package_;
  const Policy& policy_;
  const CheckReport& report_;
  std::map<std::size_t, const PackagePart*> parts_;
};

/// The columns of which the same is said.
struct ColumnGroup {
  Topic topic;
  Concern concern;
  std::string detail;
  Columns columns;
};

}  // namespace

std::string jit_cost(std::uint64_t ptx_bytes) {
  const std::string size = ptx_bytes > 0 ? cat("up to ", format_bytes(ptx_bytes), " of") : "some";
  const char* turned_off_by = nullptr;
  if (environment_variable("CUDA_CACHE_DISABLE") == "1") turned_off_by = "CUDA_CACHE_DISABLE";
  if (environment_variable("CUDA_CACHE_MAXSIZE") == "0") turned_off_by = "CUDA_CACHE_MAXSIZE";
  if (turned_off_by == nullptr) return size + " PTX to compile";
  return cat(size, " PTX to compile at every start, since ", turned_off_by, " turns the cache off");
}

void explain_package(CheckedPackage& package, const std::vector<PackagePart>& parts,
                     const Policy& policy, const CheckReport& report) {
  const Explainer explainer(package, parts, policy, report);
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
}

BuildFlags combine(const std::vector<BuildFlags>& each) {
  std::vector<std::string> nvcc;
  std::vector<std::string> cmake;
  std::vector<std::string> torch;
  std::optional<CudaVersion> toolkit;
  for (const BuildFlags& flags : each) {
    if (includes(nvcc, flags.nvcc)) continue;
    nvcc.push_back(flags.nvcc);
    cmake.push_back(flags.cmake);
    torch.push_back(flags.torch);
    toolkit = std::max(toolkit, flags.toolkit);
  }
  return {join(nvcc, " "), join(cmake, ";"), join(torch, ";"), toolkit};
}

}  // namespace cuprobe
