// Add-ons that were built for another PyTorch, and plug-ins for another release of their host.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/requirement.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/rules/cuda_variants.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

using Files = std::vector<const SurveyedFile*>;
using Sign = BuiltForOtherFramework::Sign;

/// The files of one package that link PyTorch, or one such file that belongs to no package.
struct Extension {
  const Distribution* torch;
  const Distribution* package;
  Files files{};
};

std::map<std::string, Extension> extensions_in(const Survey& survey) {
  std::map<std::string, Extension> extensions;
  for (const SurveyedFile& file : survey.files) {
    if (!file.is_input || is_torch_library(file.library_name()) ||
        !any(file.linkage.needed, is_torch_library)) {
      continue;
    }
    const Distribution* torch = survey.in(file.environment, kTorchNames);
    const auto is_torchs = [](const Distribution* each) {
      return is_one_of(kTorchPackages, each->normal_name);
    };
    if (torch == nullptr || any(file.claimants, is_torchs)) continue;
    const std::string key =
        file.owner != nullptr ? file.owner->location + file.owner->name : file.location.text();
    extensions.try_emplace(key, Extension{torch, file.owner}).first->second.files.push_back(&file);
  }
  // A companion compares CUDA versions in Python, whatever its files link.
  for (const Distribution& package : survey.packages) {
    if (!package.cuda || !is_one_of(kTorchCompanions, package.normal_name)) continue;
    const Distribution* torch = survey.beside(package, kTorchNames);
    if (torch != nullptr) {
      extensions.try_emplace(package.location + package.name, Extension{torch, &package});
    }
  }
  return extensions;
}

/// What may define an extension's symbols. Empty unless all of PyTorch's were read.
Files providers_for(const Distribution& torch, const Survey& survey) {
  Files providers;
  bool has_torch = false;
  for (const SurveyedFile& file : survey.files) {
    if (file.environment != torch.environment) continue;
    const bool is_torch = is_torch_library(file.library_name());
    if (is_torch && !file.symbols) return {};
    has_torch |= is_torch;
    if (file.symbols && (is_torch || !file.symbols->defined.empty())) providers.push_back(&file);
  }
  const auto is_unread = [&](const ListedLibrary& library) {
    const std::string_view name = library.location.name();
    return is_torch_library(name) &&
           !any(providers, [&](const SurveyedFile* file) { return file->location.name() == name; });
  };
  return has_torch && !(torch.has_unread_library && any(torch.libraries, is_unread)) ? providers
                                                                                     : Files();
}

/// The symbols that one file lacks.
struct Shortfall {
  const SurveyedFile* file;
  std::vector<std::string> symbols{};
};

Shortfall shortfall_of(const SurveyedFile& file, const Files& providers) {
  Shortfall shortfall{&file};
  for (const Symbols::Import& import : file.symbols->imports) {
    const auto supplies = [&](const SurveyedFile* other) {
      const bool is_loaded = other->owner == file.owner ||
                             is_torch_library(other->library_name()) ||
                             includes(file.linkage.needed, other->library_name());
      return is_loaded && other->symbols->defines(import.symbol);
    };
    if (import.library.empty() && !any(providers, supplies)) {
      shortfall.symbols.push_back(import.symbol);
    }
  }
  return shortfall;
}

/// Of files whose paths differ only in their numbers, a package loads the one that fits.
std::vector<Shortfall> shortfalls_of(const Extension& extension, const Survey& survey) {
  const Files providers = providers_for(*extension.torch, survey);
  std::map<std::string, Shortfall> smallest;
  for (const SurveyedFile* file : extension.files) {
    if (!file->symbols || providers.empty()) continue;
    std::string key = file->path_in_package;
    key.erase(std::remove_if(key.begin(), key.end(), is_digit), key.end());
    const Shortfall own = shortfall_of(*file, providers);
    Shortfall& known = smallest.try_emplace(key, own).first->second;
    if (own.symbols.size() < known.symbols.size()) known = own;
  }
  std::vector<Shortfall> shortfalls;
  for (auto& [key, shortfall] : smallest) {
    if (!shortfall.symbols.empty()) shortfalls.push_back(std::move(shortfall));
  }
  return shortfalls;
}

/// Open3D and Horovod work without their modules for PyTorch.
bool is_optional_binding(const SurveyedFile* file) {
  return file->owner != nullptr && file->owner->requirement_on(kTorchWheel) == nullptr &&
         !is_named_for_torch(file->owner->normal_name) && is_named_for_torch(file->path_in_package);
}

bool refuses_torchs_cuda(const Distribution* package, const Distribution& torch) {
  if (package == nullptr || !package->cuda || !torch.cuda) return false;
  switch (cuda_demand_of(package->normal_name, package->release())) {
    case CudaDemand::none: return false;
    case CudaDemand::same_major: return package->cuda->major != torch.cuda->major;
    case CudaDemand::same_minor: return package->cuda != torch.cuda;
  }
  return false;
}

std::optional<Diagnostic> check_extension(const Extension& extension, const Survey& survey) {
  BuiltForOtherFramework problem{Sign::lacks_symbol, extension.torch};
  problem.pin = pin_on_other_torch(extension.package, *extension.torch);
  for (const Shortfall& shortfall : shortfalls_of(extension, survey)) {
    problem.files.push_back(shortfall.file);
    for (const std::string& symbol : shortfall.symbols) {
      // The shortest is the easiest to read.
      const bool is_shorter =
          std::pair(symbol.size(), symbol) < std::pair(problem.symbol.size(), problem.symbol);
      if (problem.symbol.empty() || is_shorter) problem.symbol = symbol;
    }
  }
  Diagnostic diagnostic{
      FindingId::built_for_other_framework, Severity::error, {}, extension.package};
  if (!problem.files.empty()) {
    if (std::all_of(problem.files.begin(), problem.files.end(), is_optional_binding)) {
      diagnostic.make_optional();
    }
  } else if (refuses_torchs_cuda(extension.package, *extension.torch)) {
    problem.sign = Sign::other_cuda;
  } else if (!problem.pin.empty()) {
    problem.sign = Sign::pins_other;
    diagnostic.severity = Severity::warning;
  } else {
    return std::nullopt;
  }
  diagnostic.problem = std::move(problem);
  return diagnostic;
}

std::optional<Diagnostic> check_cuda_variants(const Distribution& package, const Survey& survey) {
  const std::vector<CudaVersion> offered = cuda_variants_of(package);
  const Distribution* torch =
      offered.empty() || !survey.has_code(package) ? nullptr : torch_under(package, survey);
  if (torch == nullptr || includes(offered, *torch->cuda)) return std::nullopt;
  const std::optional<bool> falls_back =
      falls_back_within_major(package.normal_name, package.release());
  const bool finds_none = !variant_for(*torch->cuda, offered) || falls_back == false;
  if (!finds_none && falls_back == true) return std::nullopt;
  return Diagnostic{FindingId::no_build_for_this_cuda,
                    finds_none ? Severity::error : Severity::warning,
                    NoBuildForThisCuda{torch, offered}, &package};
}

std::optional<Diagnostic> check_plugin(const Distribution& package, const Survey& survey) {
  const std::string_view name = host_of_plugin(package.normal_name);
  const Distribution* host = name.empty() ? nullptr : survey.beside(package, name);
  if (host == nullptr || host->release() == package.release()) return std::nullopt;
  return Diagnostic{FindingId::built_for_other_framework, Severity::error,
                    BuiltForOtherFramework{Sign::other_release, host}, &package};
}

}  // namespace

std::string pin_on_other_torch(const Distribution* package, const Distribution& torch) {
  const Requirement* requirement =
      package != nullptr ? package->requirement_on(kTorchWheel) : nullptr;
  if (requirement == nullptr || !requirement->marker.empty()) return "";
  // A local label only says which index the maker used.
  const std::string_view pin = requirement->pin().substr(0, requirement->pin().find('+'));
  return pin.empty() || admits(cat("==", pin), torch.version) ? "" : std::string(pin);
}

Diagnostics check_extensions(const Situation& situation) {
  const Survey& survey = situation.survey;
  Diagnostics found;
  if (survey.is_process) return found;
  const auto add = [&](std::optional<Diagnostic> diagnostic) {
    if (diagnostic) found.push_back(std::move(*diagnostic));
  };
  for (const auto& [key, extension] : extensions_in(survey)) {
    add(check_extension(extension, survey));
  }
  for (const Distribution& package : survey.packages) {
    add(check_cuda_variants(package, survey));
    add(check_plugin(package, survey));
  }
  return found;
}

std::vector<const Distribution*> extensions_not_compared(const Survey& survey) {
  std::vector<const Distribution*> packages;
  if (survey.is_process) return packages;
  for (const auto& [key, extension] : extensions_in(survey)) {
    const bool lacks_symbols =
        any(extension.files, [](const SurveyedFile* file) { return !file->symbols; });
    if (extension.package != nullptr && !extension.files.empty() &&
        (lacks_symbols || providers_for(*extension.torch, survey).empty())) {
      packages.push_back(extension.package);
    }
  }
  return packages;
}

}  // namespace cuprobe
