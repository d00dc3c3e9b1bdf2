// What stands between a file and the CUDA libraries that it needs: one finding for each thing to
// mend.
#include "tool/rules/findings.hpp"
#include "tool/rules/torch.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {
namespace {

/// Plug-ins that their hosts try, and do without where they do not load.
constexpr std::string_view kPlugins[] = {"*/ucx/lib*", "*/ucc/lib*", "*/openmpi*/mca_*",
                                         "*/libfabric/lib*", "*/*onnxruntime_providers_*tensorrt*"};

/// Another release of these than the expected one is known to break programs.
constexpr std::string_view kSensitive[] = {"cuBLAS", "nvJitLink", "cuDNN", "NCCL"};

struct Gap {
  enum class Kind {
    missing,
    lacks_symbols,
    hides_other,    ///< A variable puts another release before the file's own copy.
    mixed_release,  ///< Two files that NVIDIA releases together come from different releases.
  };

  Kind kind = Kind::missing;
  const SurveyedFile* asker = nullptr;
  const Need* need = nullptr;
  Words symbols{};
  bool is_optional = false;  ///< Most uses of the package never get to it.

  const NvidiaLibrary& library() const { return *find_cuda_library(need->name); }
  const SurveyedFile& copy() const { return *need->copies[0]; }
};
using GapKind = Gap::Kind;
using Gaps = std::vector<Gap>;

bool defines(const SurveyedFile& file, const std::string& symbol) {
  return file.symbols && file.symbols->defines(symbol);
}

/// Whether a file of `user` needs a library of `used`.
bool links(const Distribution* user, const Distribution* used, const Survey& survey) {
  std::set<std::string_view> offered;
  for (const SurveyedFile& file : survey.files) {
    if (file.owner == used) offered.insert(file.library_name());
  }
  const auto is_offered = [&](const std::string& name) { return offered.count(name) > 0; };
  return any(survey.files, [&](const SurveyedFile& file) {
    return file.owner == user && any(file.linkage.needed, is_offered);
  });
}

/// The loader takes a symbol from any library of the process, but not from a package that merely
/// lies beside the asker's.
bool may_supply(const SurveyedFile& file, const SurveyedFile& asker, const Survey& survey) {
  if (!file.is_input || file.is_windows || file.location.top() != asker.location.top())
    return false;
  return file.owner == nullptr || file.owner == asker.owner ||
         links(asker.owner, file.owner, survey) || links(file.owner, asker.owner, survey);
}

Words symbols_lacking(const SurveyedFile& asker, const Need& need, const Survey& survey) {
  Words lacking;
  if (!asker.symbols || any(need.copies, [](const SurveyedFile* copy) { return !copy->symbols; }))
    return lacking;
  for (const Symbols::Import& import : asker.symbols->imports) {
    const auto has_it = [&](const SurveyedFile* copy) { return defines(*copy, import.symbol); };
    const auto has_it_too = [&](const SurveyedFile& file) {
      return defines(file, import.symbol) && stem_of(file.library_name()) != stem_of(need.name) &&
             may_supply(file, asker, survey);
    };
    if (import.library == need.name && !any(need.copies, has_it) && !any(survey.files, has_it_too))
      lacking.push_back(import.symbol);
  }
  std::sort(lacking.begin(), lacking.end());
  return lacking;
}

/// Whether two releases are both known, and differ.
bool differ(const std::vector<int>& a, const std::vector<int>& b) {
  // cuDNN's wheel 9.5.1.17 holds what is elsewhere called libcudnn.so.9.5.1.
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  return in_a != a.end() && in_b != b.end();
}

bool is_other_release(const SurveyedFile& a, const SurveyedFile& b) {
  if (!a.release.empty() && !b.release.empty()) return differ(a.release, b.release);
  return a.size_bytes != b.size_bytes ||
         (a.symbols && b.symbols && a.symbols->defined != b.symbols->defined);
}

std::optional<GapKind> kind_of_gap(const Gap& gap, const Survey& survey) {
  const SurveyedFile& asker = *gap.asker;
  const Need& need = *gap.need;
  if (need.copies.empty()) {
    const auto excludes_it = [&](const std::string& glob) { return glob_matches(glob, need.name); };
    const bool should_be_whole = asker.prefix != nullptr || asker.in_image;
    return should_be_whole && !any(survey.excludes, excludes_it) ? std::optional(GapKind::missing)
                                                                 : std::nullopt;
  }
  if (!gap.symbols.empty()) return GapKind::lacks_symbols;
  const NvidiaLibrary* own = find_cuda_library(asker.library_name());
  if (!includes(kSensitive, gap.library().product)) return std::nullopt;
  if (need.hidden != nullptr && is_other_release(gap.copy(), *need.hidden))
    return GapKind::hides_other;
  const auto may_match = [&](const SurveyedFile* copy) {
    return !differ(asker.release, copy->release);
  };
  if (own == nullptr || own->product != gap.library().product || any(need.copies, may_match))
    return std::nullopt;
  return GapKind::mixed_release;
}

/// NVIDIA also ships cuDNN with nothing but the engines that compile at run time.
bool is_cudnn_for_jit(const Gaps& gaps) {
  const auto lacks = [&](std::string_view part) {
    return any(gaps, [&](const Gap& gap) {
      return gap.kind == GapKind::missing && ends_with(stem_of(gap.need->name), part);
    });
  };
  return lacks("cudnn_ops") && lacks("cudnn_cnn") && lacks("_precompiled") &&
         !lacks("cudnn_graph") && !lacks("_runtime_compiled");
}

Gaps gaps_of(const SurveyedFile& asker, const Survey& survey) {
  Gaps gaps;
  for (const Need& need : asker.needs) {
    Gap gap{GapKind::missing, &asker, &need};
    if (!need.copies.empty()) gap.symbols = symbols_lacking(asker, need, survey);
    const auto kind = kind_of_gap(gap, survey);
    if (!kind) continue;
    gap.kind = *kind;
    gap.is_optional = is_optional_need(asker, need);
    gaps.push_back(std::move(gap));
  }
  if (is_cudnn_for_jit(gaps)) {
    remove_where(gaps, [](const Gap& gap) {
      return gap.kind == GapKind::missing && gap.need->is_opened_later;
    });
  }
  return gaps;
}

/// Of a package's builds for each CUDA version, only the one that comes closest to loading counts.
Gaps all_gaps(const Survey& survey, const Columns& columns) {
  struct Build {
    bool fails_everywhere = true;
    Gaps gaps;
  };
  std::map<std::string, Build> best;
  for (const SurveyedFile& file : survey.files) {
    if (file.needs.empty() || is_passed_over(file.location, file.owner, survey)) continue;
    const bool is_nvidias = find_cuda_library(file.library_name()) != nullptr;
    const std::string key =
        is_nvidias ? file.location.text() : without_cuda_version(file.location, file.owner).text;
    const auto loads = [&](const Column& column) {
      return assess(*file.code, column.platform).general != Verdict::fails;
    };
    const bool has_choice = key != file.location.text();
    Build build{has_choice && file.code != nullptr && !any(columns, loads), gaps_of(file, survey)};
    const auto [known, is_new] = best.try_emplace(key);
    const Build& other = known->second;
    if (is_new || std::pair(build.fails_everywhere, build.gaps.size()) <=
                      std::pair(other.fails_everywhere, other.gaps.size())) {
      known->second = std::move(build);
    }
  }
  Gaps all;
  for (const auto& [key, build] : best) all.insert(all.end(), build.gaps.begin(), build.gaps.end());
  return all;
}

/// The CUDA that a library's name shows, or else the file's other needs, its package's name
/// (cupy-cuda13x, nvidia-cudnn-cu13), or its neighbours.
int cuda_major_for(const Gap& gap, const Survey& survey) {
  constexpr int kMostUsed = 12;
  if (const auto major = cuda_major_of(gap.need->name)) return *major;
  for (const Need& need : gap.asker->needs) {
    if (const auto major = cuda_major_of(need.name)) return *major;
  }
  const std::string package = gap.asker->owner != nullptr ? gap.asker->owner->normal_name : "";
  for (int major = 11; major <= newest_known_cuda().major; ++major) {
    if (contains(package, cat("-cu", major)) || contains(package, cat("-cuda", major)))
      return major;
  }
  for (const SurveyedFile& file : survey.files) {
    const bool is_runtime =
        file.prefix == gap.asker->prefix && ends_with(stem_of(file.library_name()), "cudart");
    if (is_runtime && file.is_input) return cuda_major_of(file.library_name()).value_or(kMostUsed);
  }
  return kMostUsed;
}

/// "nvidia-cudnn-cu12==9.*", or conda's like. Empty where we know of no package.
std::string package_for(const Gap& gap, bool is_conda, const Survey& survey) {
  const NvidiaLibrary& library = gap.library();
  const int major = cuda_major_for(gap, survey);
  const bool is_add_on = library.release == NvidiaLibrary::Release::add_on;
  if (is_conda && major < 12 && !is_add_on) return cat("cudatoolkit=", major);
  std::string name = is_conda ? std::string(library.conda_package) : wheel_of(library, major);
  if (name.empty()) return "";
  const Distribution* owner = gap.asker->owner;
  if (const std::string pin = owner != nullptr ? pinned_version(name, *owner, survey) : "";
      !pin.empty())
    return cat(name, "==", pin);
  if (library.product == "NVTX" && !is_conda)
    return name + "<12.9";  // Later ones lack libnvToolsExt.
  std::vector<int> version = version_in_name(gap.need->name);
  if (version.empty() || (library.product != "cuDNN" && library.product != "cuTENSOR")) return name;
  const bool is_part = gap.need->is_opened_later && gap.asker->release.size() > 2;
  if (is_part) version = gap.asker->release;
  version.resize(is_part ? 3 : 1);
  return cat(name, "==", join(version, "."), ".*");
}

/// "nvidia/cuda_runtime/lib" for "nvidia-cuda-runtime-cu12". CUDA 13's toolkit shares one folder.
std::string folder_of_wheel(std::string name) {
  const std::size_t suffix = name.rfind("-cu1");
  if (suffix == std::string::npos) return "nvidia/cu13/lib";
  if (contains(name, "cudss")) return cat("nvidia/", name.substr(suffix + 1, 4), "/lib");
  name.erase(suffix);
  std::replace(name.begin(), name.end(), '-', '_');
  if (starts_with(name, "nvidia_")) name[name.find('_')] = '/';
  return name + "/lib";
}

/// Sets the fix and the command.
void advise_to_install(const Gaps& gaps, const Survey& survey, Fault& fault) {
  const SurveyedFile& asker = *gaps[0].asker;
  const bool is_conda = asker.owner != nullptr && asker.owner->kind == PackageKind::conda;
  const int major = cuda_major_for(gaps[0], survey);
  Words packages, products;
  bool was_installed = false;
  for (const Gap& gap : gaps) {
    std::string package = package_for(gap, is_conda, survey);
    insert_sorted(products, std::string(gap.library().product));
    // An installer would say that it is there already.
    const Distribution* broken =
        asker.owner != nullptr
            ? survey.beside(*asker.owner, package.substr(0, package.find_first_of("=<")))
            : nullptr;
    if (broken != nullptr && !broken->absent_libraries.empty()) {
      package = cat(broken->name, "==", broken->version);
      was_installed = true;
    }
    insert_sorted(packages, package);
  }
  if (packages[0].empty()) {
    fault.fix =
        cat("Install ", in_words(products), " for CUDA ", major, ", where the loader finds it.");
    return;
  }
  const std::string with_extra = asker.owner != nullptr ? with_libraries_extra(*asker.owner) : "";
  const bool has_add_on = any(gaps, [](const Gap& gap) { return gap.is_optional; });
  if (!with_extra.empty() && !was_installed && !has_add_on) packages = {with_extra};
  fault.fix = cat("Install ", in_words(packages), was_installed ? " again." : ".");
  if (is_conda) {
    packages.push_back(cat("cuda-version=", major));
    fault.command = conda_command(asker.prefix, packages);
    return;
  }
  Words folders;
  if (asker.owner != nullptr && !was_installed && !finds_nvidias_wheels(*asker.owner, survey)) {
    for (const std::string& package : packages)
      insert_sorted(folders, canonical_folder(asker.owner->root).text() + folder_of_wheel(package));
    fault.fix += asker.is_windows ? " Then put their `bin` folders on PATH."
                                  : " It finds them only through LD_LIBRARY_PATH.";
  }
  if (was_installed) packages.insert(packages.begin(), {"--force-reinstall", "--no-deps"});
  fault.command = pip_command(asker.prefix, "install", packages);
  if (!folders.empty())
    fault.command = both(asker.prefix, fault.command, library_path_command(folders));
}

Fault missing_fault(const Gaps& gaps, const Survey& survey) {
  const Gap& first = gaps[0];
  const SurveyedFile& asker = *first.asker;
  Words names, askers, others;
  for (const Gap& gap : gaps) {
    insert_sorted(names, gap.need->name);
    insert_sorted(askers, gap.asker->location.text());
    for (const SurveyedFile* other : gap.need->other_majors)
      insert_sorted(others, cat(other->library_name(), " of ", other->owner_title()));
  }
  // A Windows environment that is read from Linux may have them on its PATH.
  const bool sees_its_system = survey.is_local && asker.is_windows == kIsWindows;
  Fault fault{
      {"library_missing", sees_its_system || asker.in_image ? Severity::error : Severity::warning,
       cat(asker.owner_title(), first.need->is_opened_later ? " opens " : " needs ", join(names),
           ", which the ", asker.in_image ? "image" : "environment", " lacks."),
       "needed by " + first_few(askers), ""}};
  advise_to_install(gaps, survey, fault);
  if (!others.empty()) {
    fault.evidence += "; there is only " + first_few(others);
    fault.fix +=
        cat(" Or install a build of ", asker.owner_title(), " for the version that is there.");
  }
  if (first.is_optional) {
    fault.severity = Severity::note;
    fault.cause += " Only an optional part needs it.";
  } else if (asker.prefix != nullptr && asker.prefix->sees_other_packages) {
    fault.severity = Severity::note;
    fault.cause += " The base Python's packages, which it also sees, may have it.";
  } else if (!sees_its_system && !asker.in_image) {
    fault.cause += " It loads only on a system that has its own.";
  }
  return fault;
}

std::string describe_copy(const SurveyedFile& copy) {
  if (copy.release.empty() || copy.owner != nullptr) return copy.description();
  return cat(copy.location, " (", join(copy.release, "."), ')');
}

void advise_to_replace(const Gap& gap, const Survey& survey, Fault& fault) {
  const SurveyedFile& copy = gap.copy();
  const Need& need = *gap.need;
  if (need.hidden != nullptr) {
    const std::string path = copy.location.text();
    fault.fix =
        cat("Take ", need.via == Via::preload ? path : folder_of(path), " out of ", *need.via, '.');
    if (!gap.asker->in_image) fault.command = cat("unset ", *need.via);
    return;
  }
  // A second distribution wrote over the right copy, so the first only has to write it again.
  for (const Distribution* other : copy.claimants) {
    if (other == copy.owner || other->kind != PackageKind::python ||
        copy.owner->kind != other->kind)
      continue;
    fault.fix = cat("Install ", other->title(), " again.");
    fault.command = reinstall_command(*other);
    return;
  }
  const std::string wanted =
      cat("the ", gap.library().product, " that ", gap.asker->owner_title(), " was built with");
  if (copy.owner == nullptr || !copy.owner->installed || copy.owner == gap.asker->owner) {
    fault.fix = cat("Replace ", copy.location, " with ", wanted, '.');
    return;
  }
  fault.fix = cat("Install ", wanted, ", or a later one.");
  if (copy.owner->kind != PackageKind::python) return;
  const std::string& name = copy.owner->normal_name;
  const std::string pin = pinned_version(name, *copy.owner, survey);
  if (pin.empty()) fault.command = pip_command(copy.prefix, "install", {"--upgrade", name});
  // Going past a pin would break the package that has it.
  if (!pin.empty() && pin != copy.owner->version)
    fault.command = pip_command(copy.prefix, "install", {cat(name, "==", pin)});
}

Fault mismatch_fault(const Gaps& gaps, const Survey& survey) {
  const Gap& first = gaps[0];
  const Need& need = *first.need;
  const std::string_view product = first.library().product;
  const std::string who = first.asker->owner_title();
  Words askers, symbols;
  for (const Gap& gap : gaps) {
    insert_sorted(askers, gap.asker->location.text());
    for (const std::string& symbol : gap.symbols) insert_sorted(symbols, symbol);
  }
  Fault fault{{"library_mismatch", Severity::warning, "",
               cat(first_few(askers), " will get ", describe_copy(first.copy()),
                   need.via ? cat(", found through ", *need.via) : "",
                   need.hidden != nullptr ? ", before " + describe_copy(*need.hidden) : ""),
               ""}};
  if (first.kind == GapKind::mixed_release) {
    fault.cause = cat(product, ' ', join(first.asker->release, "."), " will load ", need.name,
                      " from release ", join(first.copy().release, "."), '.');
    fault.fix = cat("Take all of ", product, " from one release.");
  } else {
    advise_to_replace(first, survey, fault);
  }
  if (first.kind == GapKind::lacks_symbols) {
    fault.severity = Severity::error;
    fault.cause = cat("The ", need.name, " that will be loaded lacks ", first_few(symbols),
                      ", which ", who, " needs.");
  } else if (first.kind == GapKind::hides_other) {
    fault.cause = cat(*need.via, " puts another release of ", product, " before the one that ", who,
                      " comes with.");
    // NVIDIA promises that a later nvJitLink serves in place of an earlier one.
    const bool is_later =
        !need.hidden->release.empty() && first.copy().release > need.hidden->release;
    if (product == "nvJitLink" && is_later) fault.severity = Severity::note;
  }
  if (first.is_optional) fault.severity = Severity::note;
  return fault;
}

/// What is missing is told by package, and what is wrong by the folder that it comes from.
std::string group_of(const Gap& gap) {
  if (gap.kind != GapKind::missing)
    return cat(gap.copy().location.folder(), ' ', gap.library().product);
  const Distribution* owner = gap.asker->owner;
  if (owner == nullptr) return gap.asker->location.text();
  return owner->location + owner->title();
}

void add_missing_dependencies(const std::vector<Dependency>& missing, bool for_program,
                              Faults& faults) {
  if (missing.empty()) return;
  Fault& fault = faults.emplace_back(Fault{missing_libraries_finding(missing)});
  for (const Dependency& each : missing)
    fault.subjects.emplace(contains(each.name, ".so") ? stem_of(each.name) : each.name);
  if (for_program) return;
  fault.severity = Severity::warning;
  fault.cause = "The loader will not find all that a library needs, unless its host has loaded it.";
}

}  // namespace

bool is_optional_need(const SurveyedFile& asker, const Need& need) {
  const NvidiaLibrary& library = *find_cuda_library(need.name);
  // Only programs that train, or use an RNN, make cuDNN open these.
  const bool is_rare_part = need.is_opened_later && need.copies.empty() &&
                            (contains(need.name, "_adv") || contains(need.name, "_train"));
  // CuPy's `nccl` module is imported only by those who have installed NCCL.
  const bool is_binding = library.release == NvidiaLibrary::Release::add_on &&
                          asker.code == nullptr &&
                          find_cuda_library(asker.library_name()) == nullptr &&
                          contains(lower(asker.location.name()), lower(library.product));
  return is_rare_part || is_binding || any(kPlugins, [&](std::string_view glob) {
           return glob_matches(glob, asker.location.text());
         });
}

void check_libraries(const Survey& survey, const Columns& columns, Faults& faults) {
  std::map<std::tuple<GapKind, bool, std::string>, Gaps> groups;
  for (Gap& gap : all_gaps(survey, columns))
    groups[{gap.kind, gap.is_optional, group_of(gap)}].push_back(std::move(gap));
  // A copy is reported once, for the worst that is wrong with it.
  std::set<std::string> told;
  for (const auto& [key, gaps] : groups) {
    const auto& [kind, is_optional, group] = key;
    if (told.count(group) > 0) continue;
    if (!is_optional) told.insert(group);
    Fault& fault = faults.emplace_back(kind == GapKind::missing ? missing_fault(gaps, survey)
                                                                : mismatch_fault(gaps, survey));
    if (const Distribution* owner = gaps[0].asker->owner) fault.package = *owner;
    for (const Gap& gap : gaps) fault.subjects.emplace(stem_of(gap.need->name));
  }
  add_missing_dependencies(survey.missing_for_programs, true, faults);
  add_missing_dependencies(survey.missing_for_libraries, false, faults);
}

}  // namespace cuprobe
