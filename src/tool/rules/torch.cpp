#include "tool/rules/torch.hpp"

#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// The builds of one release for x86-64. docs/environments.md says how to renew this.
struct TorchRow {
  std::string_view version;
  int index;  ///< 126 for cu126.
  int first_sm, last_sm;
};
// clang-format off
constexpr TorchRow kTorchBuilds[] = {
    {"2.6.0",  118, 50, 90},  {"2.6.0",  126, 50, 90},
    {"2.7.1",  118, 50, 90},  {"2.7.1",  126, 50, 90},  {"2.7.1",  128, 75, 120},
    {"2.8.0",  126, 50, 90},  {"2.8.0",  128, 70, 120},
    {"2.9.1",  126, 50, 90},  {"2.9.1",  128, 70, 120}, {"2.9.1",  130, 75, 120},
    {"2.10.0", 126, 50, 90},  {"2.10.0", 128, 70, 120}, {"2.10.0", 130, 75, 120},
    {"2.11.0", 126, 50, 90},  {"2.11.0", 128, 75, 120}, {"2.11.0", 130, 75, 120},
    {"2.12.1", 126, 50, 90},  {"2.12.1", 130, 75, 120},
    {"2.13.0", 126, 50, 90},  {"2.13.0", 130, 75, 120},
    {"2.16.0", 126, 50, 90},  {"2.16.0", 130, 75, 120},
};
// clang-format on

constexpr const char* kIndexes = "https://download.pytorch.org/whl/";
constexpr std::string_view kCompanions[] = {"torchvision", "torchaudio"};

std::string without_local(const std::string& version) {
  return version.substr(0, version.find('+'));
}

MajorMinor<Distribution> torch_release(std::string_view version) {
  return consume_version<MajorMinor<Distribution>>(version).value_or(MajorMinor<Distribution>{});
}

/// Of a pin such as "2.9.1", "2.9" or "2.9.*". A prerelease counts as its release.
bool admits(const std::string& pin, const std::string& version) {
  const auto numbers = [](const std::string& text) {
    const std::string_view dotted =
        std::string_view(text).substr(0, text.find_first_not_of("0123456789."));
    return parse_dotted(dotted.substr(0, dotted.find_last_not_of('.') + 1));
  };
  std::vector<int> wanted = numbers(pin), have = numbers(version);
  if (!ends_with(pin, "*")) wanted.resize(std::max(wanted.size(), have.size()));
  have.resize(wanted.size());
  return wanted == have;
}

/// Empty where it pins none, or only under a condition.
std::string torch_pin_of(const Distribution& package) {
  const Requirement* torch = find_first(package.requirements, [](const Requirement& each) {
    return each.name == "torch" && each.extra.empty() && !each.has_other_condition;
  });
  return torch != nullptr ? torch->pin : "";
}

bool serves(const TorchRow& row, const Column& column, bool is_windows) {
  constexpr CudaVersion kFirstWithZstd{12, 4};
  const auto& [gpu, driver] = std::tie(column.platform.gpu, column.platform.driver);
  const int sm = gpu.major * 10 + gpu.minor;
  // A cubin serves the later GPUs of its major version. The builds for Windows may start later.
  if (sm < std::max(row.first_sm, is_windows ? 61 : 0) || gpu.major > row.last_sm / 10)
    return false;
  if (!driver) return true;
  const CudaVersion needed = row.index == 128 ? kFirstWithZstd : CudaVersion{row.index / 10, 0};
  const auto last = last_driver_for(gpu);
  return *driver >= std::max(needed, earliest_driver_for(gpu)) && (!last || *driver <= *last);
}

/// With its companions, which must be built for the same CUDA.
std::optional<std::string> install_command(const Distribution& torch, const std::string& version,
                                           int index, const Survey& survey) {
  Words arguments{cat("torch==", version, "+cu", index)};
  for (const std::string_view name : kCompanions) {
    const Distribution* companion = survey.beside(torch, name);
    if (companion == nullptr) continue;
    // Where its pin rules it out, the installer finds the release that goes with this torch.
    const std::string pin = torch_pin_of(*companion);
    arguments.push_back(pin.empty() || admits(pin, version)
                            ? cat(name, "==", without_local(companion->version), "+cu", index)
                            : std::string(name));
  }
  arguments.insert(arguments.end(), {"--index-url", cat(kIndexes, "cu", index)});
  return pip_command(torch.prefix, "install", arguments);
}

/// Whether a package other than its companions rules that version out.
bool would_break_a_pin(const Distribution& torch, const std::string& version,
                       const Survey& survey) {
  return any(survey.packages, [&](const Distribution& other) {
    const std::string pin = torch_pin_of(other);
    return other.prefix == torch.prefix && !includes(kCompanions, other.normal_name) &&
           !pin.empty() && admits(pin, torch.version) && !admits(pin, version);
  });
}

// Extensions.

using Files = std::vector<const SurveyedFile*>;

/// The PyTorch that is installed with `package`, or that it is. Null where there is none.
const Distribution* torch_beside(const Distribution& package, const Survey& survey) {
  const Distribution* torch = survey.beside(package, "torch");
  return torch != nullptr ? torch : survey.beside(package, "pytorch");
}

bool needs_torch(const SurveyedFile& file) {
  return file.is_input && file.owner != nullptr && !is_torch_library(file.library_name()) &&
         any(file.linkage.needed, is_torch_library);
}

/// The packages whose files need PyTorch, each with those files.
std::map<std::string, Files> extensions_in(const Survey& survey) {
  std::map<std::string, Files> extensions;
  for (const SurveyedFile& file : survey.files) {
    if (!needs_torch(file)) continue;
    const Distribution* torch = torch_beside(*file.owner, survey);
    if (torch != nullptr && !includes(file.claimants, torch) &&
        file.owner->normal_name != "libtorch") {
      extensions[file.owner->location + file.owner->name].push_back(&file);
    }
  }
  return extensions;
}

/// What may define an extension's symbols. Empty unless all of PyTorch's were read.
Files providers_for(const Distribution& package, const Survey& survey) {
  Files providers;
  bool has_torch = false;
  for (const SurveyedFile& file : survey.files) {
    const bool is_torch = file.prefix == package.prefix && is_torch_library(file.library_name());
    if (is_torch && !file.symbols) return {};
    has_torch = has_torch || is_torch;
    if (file.symbols && file.prefix == package.prefix && !file.symbols->defined.empty())
      providers.push_back(&file);
  }
  const Distribution& torch = *torch_beside(package, survey);
  const auto was_read = [&](const Location& library) {
    return !is_torch_library(library.name()) || any(providers, [&](const SurveyedFile* file) {
      return file->location.name() == library.name();
    });
  };
  const bool is_whole = !torch.has_unread_library ||
                        std::all_of(torch.libraries.begin(), torch.libraries.end(), was_read);
  return has_torch && is_whole ? providers : Files();
}

Words torch_symbols_lacking(const SurveyedFile& file, const Files& providers) {
  Words lacking;
  for (const Symbols::Import& import : file.symbols->imports) {
    const auto supplies = [&](const SurveyedFile* other) {
      const bool is_loaded = other->owner == file.owner ||
                             is_torch_library(other->library_name()) ||
                             includes(file.linkage.needed, other->library_name());
      return is_loaded && other->symbols->defines(import.symbol);
    };
    if (import.library.empty() && !any(providers, supplies)) lacking.push_back(import.symbol);
  }
  return lacking;
}

/// Of Microsoft's names only the plain ones: "c10::cuda::f" for "?f@cuda@c10@@YAXH@Z".
std::string readable_symbol(const std::string& symbol) {
  std::string_view rest = symbol;
  if (!consume(rest, "?")) return demangle(symbol);
  rest = rest.substr(0, rest.find("@@"));
  std::vector<std::string_view> names = split(rest, '@');
  const auto is_coded = [](std::string_view name) { return name.empty() || name[0] < 'A'; };
  if (any(names, is_coded)) return symbol;
  std::reverse(names.begin(), names.end());
  return join(names, "::");
}

/// Open3D and Horovod work without their modules for PyTorch.
bool is_torch_binding(const SurveyedFile& file) {
  return !file.owner->needs("torch") && !contains(file.owner->normal_name, "torch") &&
         contains(path_within(*file.owner, file.location.text()), "torch");
}

void advise_on_extension(const Distribution& package, const Survey& survey, const Columns& columns,
                         Fault& fault) {
  const Distribution& torch = *torch_beside(package, survey);
  const std::string pin = torch_pin_of(package);
  fault.fix = cat("Install a build of ", package.name, " for ", torch.title(),
                  ", or build it from source here.");
  if (pin.empty() || admits(pin, torch.version)) return;
  const std::string index = torch.version.substr(without_local(torch.version).size());
  if (includes(kCompanions, package.normal_name) && (index.empty() || starts_with(index, "+cu"))) {
    fault.fix = cat("Install the ", package.name, " that goes with ", torch.title(), '.');
    Words words{"torch==" + torch.version, package.normal_name};
    if (!index.empty()) words.insert(words.end(), {"--index-url", kIndexes + index.substr(1)});
    fault.command = pip_command(torch.prefix, "install", words);
  } else if (const auto build = torch_build_for(torch, survey, columns, pin)) {
    fault.fix = cat("Install ", build->title, "; or a build of ", package.name, " for ",
                    torch.title(), '.');
    fault.command = build->command;
  }
}

std::optional<Fault> extension_fault(const Files& files, const Survey& survey,
                                     const Columns& columns) {
  const Distribution& package = *files[0]->owner;
  const Distribution& torch = *torch_beside(package, survey);
  const Files providers = providers_for(package, survey);
  // Of files that differ only in their numbers, the package loads the one that fits.
  std::map<std::string, std::pair<const SurveyedFile*, Words>> best;
  for (const SurveyedFile* file : providers.empty() ? Files() : files) {
    if (!file->symbols) continue;
    std::string key = file->location.text();
    key.erase(std::remove_if(key.begin(), key.end(), is_digit), key.end());
    Words lacking = torch_symbols_lacking(*file, providers);
    const auto [known, is_new] = best.try_emplace(key, file, lacking);
    if (lacking.size() < known->second.second.size()) known->second = {file, std::move(lacking)};
  }
  Words paths, symbols;
  bool is_optional = true;
  for (const auto& [key, each] : best) {
    if (each.second.empty()) continue;
    paths.push_back(each.first->location.text());
    for (const std::string& symbol : each.second) symbols.push_back(readable_symbol(symbol));
    is_optional = is_optional && is_torch_binding(*each.first);
  }
  const std::string pin = torch_pin_of(package);
  const bool pins_another = !pin.empty() && !admits(pin, torch.version);
  if (paths.empty() && !pins_another) return std::nullopt;
  Fault fault({"built_for_other_framework", Severity::warning,
               cat(package.title(), " was built for ",
                   pins_another ? "torch " + pin : "another build of PyTorch", ", and ",
                   torch.title(), " is installed."),
               cat("it requires torch==", pin), ""},
              &package);
  if (!paths.empty()) {
    const auto is_plainer = [](const std::string& a, const std::string& b) {
      return std::pair(a[0] == '?', a.size()) < std::pair(b[0] == '?', b.size());
    };
    fault.severity = is_optional ? Severity::note : Severity::error;
    fault.cause += is_optional ? " Only an optional part needs it." : "";
    fault.evidence = cat(first_few(paths, 2), " will not load: torch lacks ",
                         *std::min_element(symbols.begin(), symbols.end(), is_plainer));
  }
  advise_on_extension(package, survey, columns, fault);
  fault.subjects = {package.normal_name};
  return fault;
}

/// The CUDA versions for which a package has a library, by that library's name without them.
std::map<std::string, std::set<CudaVersion>> cuda_variants_of(const Distribution& package) {
  std::map<std::string, std::set<CudaVersion>> variants;
  for (const Location& library : package.libraries) {
    const CudaVariant variant = without_cuda_version(library, &package);
    if (variant.version) variants[std::string(file_name(variant.text))].insert(*variant.version);
  }
  return variants;
}

/// The CUDA of the PyTorch that a package stands on.
std::optional<CudaVersion> framework_cuda(const Distribution& package, const Survey& survey) {
  const Distribution* torch = package.needs("torch") ? torch_beside(package, survey) : nullptr;
  return torch != nullptr ? torch->cuda : std::nullopt;
}

void check_cuda_variants(const Distribution& package, const Survey& survey, Faults& faults) {
  const auto cuda = framework_cuda(package, survey);
  if (!cuda) return;
  for (const auto& [name, versions] : cuda_variants_of(package)) {
    if (versions.size() < 2 || versions.count(*cuda) > 0) continue;
    const std::string torch = torch_beside(package, survey)->title();
    faults.push_back(Fault(
        {"no_build_for_this_cuda",
         any(versions, [&](CudaVersion each) { return each.major == cuda->major; })
             ? Severity::warning
             : Severity::error,
         cat(package.title(), " has no library for CUDA ", *cuda, ", which ", torch,
             " is built for."),
         cat("it has one for each of ", join(versions)),
         cat("Install a release of ", package.name, " that has one, or a torch for one of those.")},
        &package));
    return;
  }
}

}  // namespace

std::optional<TorchBuild> torch_build_for(const Distribution& torch, const Survey& survey,
                                          const Columns& columns, const std::string& version) {
  const SurveyedFile* own = survey.file_of(torch);
  const auto is_on_arm = [&](const Column& column) { return is_hosted_on_arm(column, survey); };
  if (own == nullptr || own->linkage.machine == kEmAarch64 ||
      own->owner->kind != PackageKind::python || columns.empty() || any(columns, is_on_arm))
    return std::nullopt;
  const std::string wanted = without_local(version.empty() ? torch.version : version);
  const auto is_wanted = [&](const TorchRow& row) {
    return torch_release(row.version) == torch_release(wanted) && parse_dotted(wanted).size() == 3;
  };
  const auto version_of = [&](const TorchRow& row) {
    return is_wanted(row) ? wanted : std::string(row.version);
  };
  // A build for CUDA 12 runs on more drivers, and cu126 on more of those than cu128.
  const bool has_older_driver = any(columns, [](const Column& column) {
    return column.platform.driver < CudaVersion{13, 0};
  });
  const auto rank = [&](const TorchRow& row) {
    const int preference = has_older_driver && row.index > 118 ? 1000 - row.index : row.index;
    return std::tuple(is_wanted(row), torch_release(row.version), preference);
  };
  const TorchRow* best = nullptr;
  for (const TorchRow& row : kTorchBuilds) {
    const bool is_installed = version_of(row) == without_local(torch.version) &&
                              torch.cuda == CudaVersion{row.index / 10, row.index % 10};
    const auto fails = [&](const Column& column) { return !serves(row, column, own->is_windows); };
    if (is_installed || any(columns, fails) || (!version.empty() && !is_wanted(row)) ||
        would_break_a_pin(torch, version_of(row), survey))
      continue;
    if (best == nullptr || rank(row) > rank(*best)) best = &row;
  }
  if (best == nullptr) return std::nullopt;
  return TorchBuild{cat("torch ", version_of(*best), "+cu", best->index),
                    install_command(torch, version_of(*best), best->index, survey)};
}

bool is_passed_over(const Location& file, const Distribution* owner, const Survey& survey) {
  const CudaVariant variant = without_cuda_version(file, owner);
  const auto cuda =
      variant.version && owner != nullptr ? framework_cuda(*owner, survey) : std::nullopt;
  return cuda && cuda != variant.version &&
         cuda_variants_of(*owner)[std::string(file_name(variant.text))].count(*cuda) > 0;
}

void check_extensions(const Survey& survey, const Columns& columns, Faults& faults) {
  if (survey.is_process) return;
  for (const auto& [name, files] : extensions_in(survey)) {
    if (auto fault = extension_fault(files, survey, columns)) faults.push_back(std::move(*fault));
  }
  for (const Distribution& package : survey.packages) {
    if (includes(survey.code_owners, &package)) check_cuda_variants(package, survey, faults);
  }
}

std::optional<std::string> note_on_extensions(const Survey& survey) {
  Words unchecked;
  for (const auto& [name, files] : extensions_in(survey)) {
    const bool lacks_symbols = any(files, [](const SurveyedFile* file) { return !file->symbols; });
    if (lacks_symbols || providers_for(*files[0]->owner, survey).empty())
      unchecked.push_back(files[0]->owner->name);
  }
  if (unchecked.empty() || survey.is_process) return std::nullopt;
  return cat("The symbols of ", first_few(unchecked),
             " were not compared with PyTorch's, since not all could be read.");
}

}  // namespace cuprobe
