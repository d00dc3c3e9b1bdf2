// Judges each package as a whole, and each other file by itself.
#include "survey/judge.hpp"

#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include <cuprobe/summary.hpp>

#include "compat/general.hpp"
#include "report/survey/sentences.hpp"
#include "support/lists.hpp"
#include "support/strings.hpp"
#include "survey/package_verdict.hpp"

namespace cuprobe {
namespace {

using Binaries = std::vector<Binary>;

/// For each package, how many others link one of its libraries.
std::vector<std::size_t> count_users(const std::vector<CheckedPackage>& packages,
                                     const Binaries& binaries) {
  std::map<std::string_view, std::set<std::size_t>> needed_by;
  for (std::size_t i = 0; i < packages.size(); ++i) {
    for (const std::size_t file : packages[i].files) {
      for (const std::string& name : binaries[file].needed) needed_by[name].insert(i);
    }
  }
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < packages.size(); ++i) {
    std::set<std::size_t> users;
    for (const std::size_t file : packages[i].files) {
      const auto found = needed_by.find(binaries[file].soname.value_or(""));
      if (found != needed_by.end()) users.insert(found->second.begin(), found->second.end());
    }
    users.erase(i);
    counts.push_back(users.size());
  }
  return counts;
}

std::vector<CheckedPackage> packages_with_code(const Binaries& binaries,
                                               const PackageIndex& index) {
  std::map<std::size_t, std::vector<std::size_t>> files_of;
  for (std::size_t file = 0; file < binaries.size(); ++file) {
    if (!has_device_code(binaries[file])) continue;
    if (const auto owner = index.owner_of(binaries[file].path)) files_of[*owner].push_back(file);
  }
  std::vector<CheckedPackage> packages;
  for (auto& [owner, files] : files_of) {
    CheckedPackage& package = packages.emplace_back();
    package.package = index.packages()[owner];
    package.is_nvidias =
        !any(files, [&](std::size_t i) { return !chooses_for_itself(binaries[i]); });
    package.files = std::move(files);
  }
  return packages;
}

/// For each package, the names that its files need, in lower case.
std::map<std::optional<std::size_t>, std::set<std::string>> linked_names(
    const Inventory& inventory, const PackageIndex& index) {
  std::map<std::optional<std::size_t>, std::set<std::string>> linked;
  const auto add = [&](const std::string& path, const std::vector<std::string>& needed) {
    if (needed.empty()) return;
    std::set<std::string>& names = linked[index.owner_of(path)];
    for (const std::string& name : needed) names.insert(lower(file_name(name)));
  };
  for (const HostFile& file : inventory.host_files) add(file.path, file.linkage.needed);
  for (const Binary& binary : inventory.binaries) add(binary.path, binary.needed);
  return linked;
}

/// A file passes unless its package holds it at fault.
void settle_files(const CheckedPackage& package, std::size_t column, CheckReport& report) {
  for (const std::size_t file : package.files) {
    Assessment& assessment = report.files[file].outcomes[column].assessment;
    assessment.passed = true;
    assessment.undecided = false;
  }
  const PackageOutcome& outcome = package.outcomes[column];
  for (const std::size_t file : outcome.at_fault) {
    Assessment& assessment = report.files[file].outcomes[column].assessment;
    assessment.passed = false;
    assessment.undecided = outcome.verdict == PackageVerdict::unknown;
  }
}

void judge_on_each_column(CheckedPackage& package, const std::vector<PackagePart>& parts,
                          const CompatLibraries& compat, const CheckOptions& options,
                          CheckReport& report) {
  for (std::size_t column = 0; column < report.columns.size(); ++column) {
    std::vector<JudgedPart> judged;
    std::optional<CudaVersion> driver;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      FileVerdict verdict =
          judge_file(parts[i], report.columns[column], compat, options, report.remarks.errors);
      driver = std::max(driver, verdict.outcome.driver);
      FileOutcome& stored = report.files[package.files[i]].outcomes[column];
      stored = std::move(verdict.outcome);
      judged.push_back({&parts[i], package.files[i], &stored.assessment, verdict.state});
    }
    PackageOutcome& outcome = package.outcomes.emplace_back(judge_package(judged, options.policy));
    const bool is_assumed = !report.columns[column].platform.driver;
    outcome.driver = is_assumed && outcome.oldest_driver ? outcome.oldest_driver : driver;
    settle_files(package, column, report);
  }
}

/// Worst first. NVIDIA's libraries come with whatever installed them, and a framework's add-ons
/// follow its build, so the package that others rely on is the one to change.
void rank(std::vector<CheckedPackage>& packages, const std::vector<std::size_t>& users) {
  std::vector<std::tuple<int, bool, std::size_t, std::string_view, std::size_t>> order;
  for (std::size_t i = 0; i < packages.size(); ++i) {
    order.emplace_back(-static_cast<int>(concern_of(packages[i])), packages[i].is_nvidias,
                       packages.size() - users[i], packages[i].package.name, i);
  }
  std::sort(order.begin(), order.end());
  std::vector<CheckedPackage> ranked;
  ranked.reserve(packages.size());
  for (const auto& key : order) ranked.push_back(std::move(packages[std::get<4>(key)]));
  packages = std::move(ranked);
}

}  // namespace

void judge_code(const Inventory& inventory, const PackageIndex& index,
                const CompatLibraries& compat, const CheckOptions& options, CheckReport& report) {
  const Binaries& binaries = inventory.binaries;
  auto linked = linked_names(inventory, index);
  report.files.reserve(binaries.size());
  for (const Binary& binary : binaries) {
    report.files.push_back({binary.path, std::vector<FileOutcome>(report.columns.size())});
  }
  std::vector<CheckedPackage> packages = packages_with_code(binaries, index);
  const std::vector<std::size_t> users = count_users(packages, binaries);
  for (std::size_t i = 0; i < packages.size(); ++i) {
    CheckedPackage& package = packages[i];
    std::vector<const Binary*> files;
    for (const std::size_t file : package.files) files.push_back(&binaries[file]);
    // In an environment, a library may also be opened by a package that does not link it.
    const bool has_users = users[i] > 0 || (package.package.installed && packages.size() > 1);
    const std::vector<PackagePart> parts =
        parts_of(files, linked[index.owner_of(files[0]->path)], has_users);
    judge_on_each_column(package, parts, compat, options, report);
    explain_package(package, parts, options.policy, report);
  }
  rank(packages, users);
  for (std::size_t i = 0; i < packages.size(); ++i) {
    for (const std::size_t file : packages[i].files) report.files[file].package = i;
  }
  report.packages = std::move(packages);

  for (std::size_t file = 0; file < binaries.size(); ++file) {
    if (report.files[file].package) continue;
    PackagePart alone;
    alone.binary = &binaries[file];
    for (std::size_t column = 0; column < report.columns.size(); ++column) {
      report.files[file].outcomes[column] =
          judge_file(alone, report.columns[column], compat, options, report.remarks.errors).outcome;
    }
  }
}

void sort_files_worst_first(CheckReport& report) {
  std::vector<std::size_t> order(report.files.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return concern_of(report.files[a]) > concern_of(report.files[b]);
  });
  std::vector<CheckedFile> sorted;
  std::vector<std::size_t> new_index(order.size());
  for (const std::size_t old : order) {
    new_index[old] = sorted.size();
    sorted.push_back(std::move(report.files[old]));
  }
  report.files = std::move(sorted);
  const auto renumber = [&](std::vector<std::size_t>& files) {
    for (std::size_t& file : files) file = new_index[file];
  };
  for (CheckedPackage& package : report.packages) {
    renumber(package.files);
    for (PackageOutcome& outcome : package.outcomes) {
      renumber(outcome.at_fault);
      renumber(outcome.unavailable);
    }
  }
}

}  // namespace cuprobe
