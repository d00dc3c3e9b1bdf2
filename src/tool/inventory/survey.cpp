#include "tool/inventory/survey.hpp"

#include "tool/inventory/loader_view.hpp"
#include "tool/inventory/names.hpp"

namespace cuprobe {
namespace {

using HostFileList = std::vector<const HostFile*>;

constexpr std::string_view kTritons[] = {"triton", "pytorch-triton", "triton-windows"};
constexpr std::string_view kTritonsPtxas[] = {"triton/backends/nvidia/bin/ptxas",
                                              "triton/third_party/cuda/bin/ptxas",
                                              "triton/backends/nvidia/bin/ptxas.exe"};
constexpr std::string_view kSecondPtxas = "-blackwell";

/// "venv/" for "venv/lib/python3.12/site-packages/", and for a folder of vendored packages in it.
std::optional<Location> prefix_above(Location folder) {
  std::optional<Location> prefix;
  for (; !folder.path().empty(); folder = folder.folder()) {
    if (!lies_in_python_packages(folder.name())) continue;
    prefix = folder.folder();
    if (starts_with(prefix->name(), "python") && !prefix->path().empty()) prefix = prefix->folder();
    if (starts_with(lower(prefix->name()), "lib") && !prefix->path().empty())
      prefix = prefix->folder();
  }
  return prefix;
}

std::optional<Location> prefix_of(const Distribution& package) {
  if (!package.installed || package.kind == PackageKind::debian) return std::nullopt;
  Location root = canonical_folder(package.root);
  const std::string path = root.text();
  if (package.kind == PackageKind::conda) {
    if (root.is_packed() || is_folder(path + "conda-meta")) return root;
    return std::nullopt;
  }
  if (auto prefix = prefix_above(root)) return prefix;
  // `pip install --target`. An unpacked wheel looks the same, but for the installer's mark.
  if (root.is_packed()) return std::nullopt;
  std::size_t distributions = 0;
  for (const std::string& name : list_folder(path)) {
    if (!ends_with(name, ".dist-info")) continue;
    if (++distributions > 1 || is_regular_file(cat(path, name, "/INSTALLER"))) return root;
  }
  return std::nullopt;
}

std::vector<int> release_of(const SurveyedFile& file) {
  constexpr std::size_t kWholeRelease = 3;
  const std::string path = file.location.text();
  std::vector<int> release =
      version_in_name(file.location.is_packed() ? path : real_path(path).value_or(""));
  if (release.size() >= kWholeRelease) return release;
  if (const auto& compiler = file.compiler)
    return {compiler->release.major, compiler->release.minor, compiler->build};
  if (file.owner == nullptr || !starts_with(file.owner->normal_name, "nvidia-")) return {};
  return parse_dotted(file.owner->version);
}

/// The toolkit's stubs are for the linker alone.
bool is_stub(const Location& file) { return file.folder().name() == "stubs"; }

/// A folder within an environment, a process's modules and a program's libraries have their
/// metadata somewhere above them. A file that is named by itself is judged by itself.
std::vector<Manifest> all_manifests(const Inventory& inventory, const Inputs& inputs) {
  std::vector<std::string> paths = inputs.paths;
  remove_where(paths, [](const std::string& path) { return !is_folder(path); });
  for (const CodeFile& file : inventory.code) {
    if ((inputs.pid || inputs.dependencies) && !file.location.is_packed())
      paths.push_back(file.binary.path);
  }
  paths.insert(paths.end(), inventory.followed.begin(), inventory.followed.end());
  std::vector<Manifest> manifests = inventory.manifests;
  for (Manifest& above : manifests_above(paths)) manifests.push_back(std::move(above));
  return manifests;
}

/// Where it cannot be read, it may.
bool may_mention(const SurveyedFile& file, const Markers& words) {
  return guarded_or(true, [&] {
    FileSource source(file.location.text());
    return Window(source).find(words, 0).has_value();
  });
}

bool holds_cuda_plugin(const std::string& folder, int depth) {
  return any(list_folder(folder), [&](const std::string& name) {
    if (is_library_name(name))
      return contains(lower(name), "cuda") && find_nvidia_library(name) == nullptr;
    return depth > 0 && holds_cuda_plugin(cat(folder, '/', name), depth - 1);
  });
}

/// ggml and ollama keep them beside the program, or in a folder of its name under `lib`.
bool has_cuda_plugin_near(const SurveyedFile& file) {
  const std::string path = real_path(file.location.text()).value_or("");
  const std::string folder = folder_of(path);
  const std::string_view name = stem_of(path);
  if (!file.linkage.is_program) return contains(name, "ggml") && holds_cuda_plugin(folder, 0);
  return holds_cuda_plugin(folder, 0) || holds_cuda_plugin(cat(folder, "/lib/", name), 1) ||
         holds_cuda_plugin(cat(folder, "/../lib/", name), 1);
}

class Surveyor {
 public:
  Surveyor(Inventory inventory, const Inputs& inputs, bool is_local)
      : inventory_(std::move(inventory)),
        inputs_(inputs),
        index_(all_manifests(inventory_, inputs)) {
    survey_.excludes = inputs.excludes;
    survey_.is_local = is_local;
    survey_.is_process = inputs.pid.has_value();
    survey_.images = inventory_.images;
  }

  Survey finish() && {
    for (Distribution& package : index_.packages) package.prefix = prefix_at(prefix_of(package));
    add_hard_links();
    add_code();
    list_libraries();
    for (const HostFile& file : inventory_.host_files) surveyed(file).is_input = true;
    for (const HostFile& file : inventory_.host_files) {
      if (!survey_.is_process) add_needs(file);
      if (file.compiler && file.compiler->kind == Compiler::Kind::ptxas) add_triton_use(file);
      if (!file.compat_branches.empty()) add_compat_library(file);
    }
    if (!survey_.is_process) add_missing_dependencies();
    add_what_was_not_read();
    survey_.packages = std::move(index_.packages);
    return std::move(survey_);
  }

 private:
  LoaderView& view_of(const HostFile& file) {
    const Location top = file.location.top();
    const bool sees_this_system = inputs_.dependencies || (survey_.is_local && top.empty());
    return views_.try_emplace(top, inventory_, top, sees_this_system).first->second;
  }

  const Prefix* prefix_at(const std::optional<Location>& folder) {
    if (!folder) return nullptr;
    const Prefix*& known = prefixes_[*folder];
    if (known == nullptr) known = &survey_.prefixes.emplace_back(describe_prefix(*folder));
    return known;
  }

  SurveyedFile& surveyed(const HostFile& host) {
    SurveyedFile*& known = surveyed_[&host];
    if (known != nullptr) return *known;
    SurveyedFile& file = *(known = &survey_.files.emplace_back());
    static_cast<HostFile&>(file) = host;
    static_cast<Ownership&>(file) = index_.ownership_of(host.location, host.size_bytes);
    file.prefix = file.owner != nullptr
                      ? file.owner->prefix
                      : prefix_at(prefix_above(canonical_folder(host.location.folder())));
    file.in_image = host.location.is_packed() && view_of(host).is_image();
    if (const auto code = code_at_.find(host.location); code != code_at_.end())
      file.code = code->second;
    if (find_cuda_library(host.library_name()) != nullptr) file.release = release_of(file);
    return file;
  }

  /// A file was read once, whatever its names. Each package that has it under one needs it.
  void add_hard_links() {
    std::map<Location, std::size_t> code, hosts;
    for (std::size_t i = 0; i < inventory_.code.size(); ++i) code[inventory_.code[i].location] = i;
    for (std::size_t i = 0; i < inventory_.host_files.size(); ++i)
      hosts[inventory_.host_files[i].location] = i;
    std::vector<Link> kept;
    for (Link& link : inventory_.links) {
      const bool has_code = link.original && code.count(*link.original) > 0;
      if (!has_code || (index_.ownership_of(link.location).owner == nullptr &&
                        index_.ownership_of(*link.original).owner == nullptr)) {
        kept.push_back(std::move(link));
        continue;
      }
      inventory_.code.push_back({link.location, inventory_.code[code[*link.original]].binary});
      inventory_.code.back().binary.path = link.location.text();
      if (const auto host = hosts.find(*link.original); host != hosts.end()) {
        inventory_.host_files.emplace_back(HostFile(inventory_.host_files[host->second])).location =
            link.location;
      }
    }
    inventory_.links = std::move(kept);
  }

  void add_code() {
    survey_.code = std::move(inventory_.code);
    for (const CodeFile& file : survey_.code) {
      const bool has_code = has_device_code(file.binary);
      survey_.code_owners.push_back(has_code ? index_.ownership_of(file.location).owner : nullptr);
      if (has_code) code_at_[file.location] = &file.binary;
    }
  }

  void list_libraries() {
    const auto add = [&](std::string_view name, const Location& location) {
      if (is_library_name(name) && !is_stub(location)) by_name_.emplace(lower(name), location);
    };
    for (const HostFile& file : inventory_.host_files) {
      add(file.location.name(), file.location);
      if (file.linkage.soname) add(*file.linkage.soname, file.location);
    }
    for (const Link& link : inventory_.links) add(link.location.name(), link.location);
    // Only a part of an environment may have been read.
    for (const Distribution& package : index_.packages) {
      for (const Location& library : package.libraries) add(library.name(), library);
    }
    if (!survey_.is_local) return;
    for (const std::string& name : libraries_of_this_system()) {
      if (find_cuda_library(name) != nullptr) survey_.system_libraries.insert(name);
    }
  }

  /// The libraries of that name that are installed with `asker`, wherever the loader would look.
  HostFileList installed_copies(const HostFile& asker, const std::string& name) {
    HostFileList copies;
    const Prefix* prefix = surveyed(asker).prefix;
    const bool is_packed = asker.location.is_packed();
    if (prefix == nullptr && !is_packed) return copies;
    for (auto [entry, end] = by_name_.equal_range(lower(name)); entry != end; ++entry) {
      const HostFile* copy = view_of(asker).file_at(entry->second);
      if (copy == nullptr || copy->linkage.machine != asker.linkage.machine) continue;
      // In an image, the command that starts it may put any folder on the loader's path.
      const Prefix* other = is_packed ? nullptr : surveyed(*copy).prefix;
      if ((other == nullptr || other == prefix) && !includes(copies, copy)) copies.push_back(copy);
    }
    std::sort(copies.begin(), copies.end(),
              [](const HostFile* a, const HostFile* b) { return a->location < b->location; });
    return copies;
  }

  /// One file's own search path leading to a copy.
  struct Pin {
    const HostFile* by;
    const HostFile* copy;
    bool is_loaded;  ///< That file needs it. Otherwise it only hands its RPATH down.
  };

  const std::vector<Pin>& pins_of(LoaderView& view, const std::string& name) {
    const auto [known, is_new] = pins_.try_emplace({&view, name});
    if (!is_new) return known->second;
    for (const HostFile* file : view.files()) {
      const Linkage& linkage = file->linkage;
      const bool is_loaded = includes(linkage.needed, name);
      const bool hands_down =
          linkage.rpath && (linkage.is_program || any(linkage.needed, find_cuda_library));
      if (!is_loaded && !hands_down) continue;
      const auto found = view.search(*file, name);
      if (!found.empty() && is_own_path(found[0].via))
        known->second.push_back({file, found[0].file, is_loaded});
    }
    return known->second;
  }

  void add_copy(const HostFile* copy, std::vector<const SurveyedFile*>& copies) {
    if (!includes(copies, &surveyed(*copy))) copies.push_back(&surveyed(*copy));
  }

  /// A soname is loaded once. PyTorch's RPATH brings in its own cuBLAS before cuSOLVER asks for
  /// one.
  void add_loaded_by_others(const SurveyedFile& asker, LoaderView& view, Need& need) {
    for (const Pin& pin : pins_of(view, need.name)) {
      const SurveyedFile& other = surveyed(*pin.by);
      if (other.prefix != asker.prefix || (!pin.is_loaded && asker.linkage.runpath)) continue;
      add_copy(pin.copy, need.copies);
      need.is_in_reach |= other.owner == asker.owner;
    }
  }

  /// The copy that `asker` comes with, where a variable has put `found[0]` first.
  const HostFile* own_copy(const HostFile& asker, const std::string& name,
                           const std::vector<LoaderView::Found>& found) {
    const auto* own = find_first(found, [](const auto& each) { return is_own_path(each.via); });
    if (own != nullptr) return own->file;
    const Prefix* prefix = surveyed(asker).prefix;
    if (prefix == nullptr || surveyed(*found[0].file).prefix == prefix) return nullptr;
    for (const HostFile* copy : installed_copies(asker, name)) {
      if (surveyed(*copy).prefix == prefix) return copy;
    }
    return nullptr;
  }

  Need resolve(const HostFile& asker, const std::string& name) {
    LoaderView& view = view_of(asker);
    const std::vector<LoaderView::Found> found = view.search(asker, name);
    Need need;
    need.name = name;
    need.is_in_reach = !found.empty();
    if (!found.empty()) {
      add_copy(found[0].file, need.copies);
      need.via = found[0].via;
      if (is_own_path(*need.via)) return need;
    }
    if (need.via == Via::preload || need.via == Via::library_path) {
      if (need.via != Via::preload) add_loaded_by_others(surveyed(asker), view, need);
      const HostFile* own = need.copies.size() == 1 ? own_copy(asker, name, found) : nullptr;
      if (own != nullptr && own != found[0].file) need.hidden = &surveyed(*own);
      return need;
    }
    // Python's frameworks load NVIDIA's wheels by their paths, before the system is searched.
    const HostFileList installed = installed_copies(asker, name);
    if (!installed.empty() && !view.is_image()) {
      need.copies.clear();
      need.via.reset();
    }
    for (const HostFile* copy : installed) add_copy(copy, need.copies);
    add_loaded_by_others(surveyed(asker), view, need);
    const auto has_it = [&](const std::string& folder) {
      return is_regular_file(cat(folder, '/', name));
    };
    need.is_in_reach = need.is_in_reach || any(folders_in("LD_LIBRARY_PATH"), has_it);
    return need;
  }

  void add_needs(const HostFile& host) {
    if (is_stub(host.location)) return;
    std::vector<std::string> names = host.linkage.needed;
    for (std::string& part : parts_opened_by(host.library_name())) names.push_back(std::move(part));
    // CTranslate2 opens cuBLAS by name, and its metadata does not say so.
    const Binary* code = surveyed(host).code;
    if (code != nullptr && contains(host.library_name(), "ctranslate2")) {
      const int major = newest_toolkit(*code).value_or(CudaVersion{12, 0}).major;
      const std::string cublas =
          host.is_windows ? cat("cublas64_", major, ".dll") : cat("libcublas.so.", major);
      if (!includes(names, cublas)) names.push_back(cublas);
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (find_cuda_library(names[i]) == nullptr) continue;
      Need need = resolve(host, names[i]);
      need.is_opened_later = i >= host.linkage.needed.size();
      if (need.copies.empty()) add_other_majors(host, need);
      surveyed(host).needs.push_back(std::move(need));
    }
  }

  void add_other_majors(const HostFile& asker, Need& need) {
    const std::string stem = lower(stem_of(need.name));
    for (auto entry = by_name_.lower_bound(stem);
         entry != by_name_.end() && starts_with(entry->first, stem); ++entry) {
      if (stem_of(entry->first) != stem || version_in_name(entry->first).size() != 1) continue;
      for (const HostFile* copy : installed_copies(asker, entry->first))
        add_copy(copy, need.other_majors);
    }
  }

  /// Whether a Triton carries this ptxas, or borrows it from its environment as conda's does.
  bool is_tritons(const HostFile& ptxas) {
    const auto is_carried = [&](std::string_view own) {
      return contains(ptxas.location.path(), own);
    };
    if (any(kTritonsPtxas, is_carried)) return true;
    LoaderView& view = view_of(ptxas);
    return any(index_.packages, [&](const Distribution& triton) {
      if (triton.kind != PackageKind::python || !includes(kTritons, triton.normal_name))
        return false;
      for (const std::string_view own : kTritonsPtxas) {
        if (const HostFile* file = view.file_at(triton.root + own)) {
          return file == &ptxas || view.file_at(triton.root + own + kSecondPtxas) == &ptxas;
        }
      }
      return triton.prefix != nullptr &&
             view.file_at(triton.prefix->folder + "bin/ptxas") == &ptxas;
    });
  }

  /// The second ptxas serves Blackwell and later, and from Triton 3.9 Hopper too.
  void add_triton_use(const HostFile& host) {
    if (!is_tritons(host)) return;
    LoaderView& view = view_of(host);
    SurveyedFile& ptxas = surveyed(host);
    using Release = MajorMinor<Distribution>;
    const Release release = ptxas.owner != nullptr ? ptxas.owner->release() : Release{};
    const int second_from = release >= Release{3, 9} ? 9 : 10;
    TritonUse use;
    use.variable = "TRITON_PTXAS_PATH";
    if (ends_with(host.location.name(), kSecondPtxas)) {
      use.first_major = second_from;
      // That release builds the name from the file's, hyphen and all.
      use.variable =
          release == Release{3, 3} ? "TRITON_PTXAS-BLACKWELL_PATH" : "TRITON_PTXAS_BLACKWELL_PATH";
    } else if (view.file_at(host.location + kSecondPtxas) != nullptr) {
      use.last_major = second_from - 1;
    }
    // Triton passes over a path that leads to no ptxas.
    const std::string here = environment_variable(use.variable.c_str()).value_or("");
    // One within the environment goes with it to any machine.
    const bool travels = ptxas.prefix != nullptr && Location(here).lies_in(ptxas.prefix->folder);
    const HostFile* chosen =
        view.file_at(view.variable(use.variable).value_or(travels ? here : ""));
    if (chosen != nullptr && chosen->compiler) use.replacement = &surveyed(*chosen);
    ptxas.triton = use;
  }

  /// The container runtime looks in one folder, and NGC's entry point in another.
  void add_compat_library(const HostFile& host) {
    LoaderView& view = view_of(host);
    const auto holds_it = [&](std::string_view folder) {
      return view.file_at(cat(folder, '/', host.location.name())) == &host;
    };
    if (!view.is_image()) return;
    const std::string library_path = view.variable("LD_LIBRARY_PATH").value_or("");
    const bool is_on_path = !library_path.empty() && any(split(library_path, ':'), holds_it);
    if (!is_on_path && !holds_it("/usr/local/cuda/compat") &&
        !holds_it("/usr/local/cuda/compat/lib.real"))
      return;
    const int release = release_in_names(host);
    if (release == 0) return;
    const auto version = cuda_of_release(release);
    survey_.compat_libraries.push_back(
        {&surveyed(host), version.value_or(newest_known_cuda()), is_on_path});
  }

  /// Of its hard links, `libcuda.so.1` sorts before the name that has the driver's release.
  int release_in_names(const HostFile& libcuda) const {
    std::vector<int> release = version_in_name(libcuda.location.name());
    for (const Link& link : inventory_.links) {
      if (link.original == libcuda.location)
        release = std::max(release, version_in_name(link.location.name()));
    }
    return release.size() > 1 ? release[0] : 0;
  }

  void add_missing_dependencies() {
    std::set<std::string> not_found;  // Less those that the user has excluded.
    for (const Dependency& dependency : inventory_.not_found) not_found.insert(dependency.name);
    if (not_found.empty()) return;
    // A library that only a program's RPATH completes is judged within that program.
    HostFileList files;
    for (const HostFile& file : inventory_.host_files) files.push_back(&file);
    std::stable_partition(files.begin(), files.end(),
                          [](const HostFile* file) { return file->linkage.is_program; });
    std::set<const HostFile*> loaded;
    std::map<std::string, Dependency> for_programs, for_libraries;
    for (const HostFile* file : files) {
      if (loaded.count(file) > 0) continue;
      LoaderView& view = view_of(*file);
      const bool is_packed = file->location.is_packed();
      // A package by itself is installed beside what it needs, as a library is loaded into it.
      const bool stands_alone = file->linkage.is_program && (!is_packed || view.is_image()) &&
                                (survey_.is_local || inputs_.dependencies) &&
                                file->is_windows == kIsWindows;
      const bool has_own_driver = !survey_.is_local || view.is_image();
      for (const Dependency& needed : view.dependencies_of(*file)) {
        if (needed.path && (!is_packed || view.holds(*needed.path)))
          loaded.insert(view.file_at(*needed.path));
        if (needed.path || not_found.count(needed.name) == 0) continue;
        if (has_own_driver && is_driver_library(needed.name)) continue;
        if (stands_alone) {
          for_programs.emplace(needed.name, needed);
        } else if (surveyed(*file).prefix == nullptr ||
                   installed_copies(*file, needed.name).empty()) {
          for_libraries.emplace(needed.name, needed);
        }
      }
    }
    for (const auto& [name, needed] : for_programs) survey_.missing_for_programs.push_back(needed);
    for (const auto& [name, needed] : for_libraries)
      survey_.missing_for_libraries.push_back(needed);
  }

  bool lies_in_an_input(const std::string& path) const {
    return any(inputs_.paths, [&](const std::string& input) {
      return starts_with(path + '/', real_path(input).value_or(input) + '/');
    });
  }

  void add_what_was_not_read() {
    std::set<std::string> sites;
    for (const Manifest& manifest : inventory_.manifests) {
      if (manifest.damage)
        survey_.damaged_metadata.push_back(
            {ErrorCode::damaged, manifest.location.text(), *manifest.damage});
      if (manifest.kind == Manifest::Kind::python_metadata && !manifest.location.is_packed()) {
        sites.insert(manifest.location.folder().folder().text());
      }
    }
    std::vector<std::string> folders;
    for (const std::string& site : sites) {
      for (std::string& folder : added_folders(site)) folders.push_back(std::move(folder));
    }
    if (!survey_.prefixes.empty() && !sites.empty()) {
      for (const std::string& folder : folders_in("PYTHONPATH")) {
        if (is_folder(folder)) folders.push_back(real_path(folder).value_or(folder));
      }
    }
    // What a package lists is known by its name, since links may lead to it from anywhere.
    std::set<std::pair<const Distribution*, std::string_view>> read;
    std::set<std::string_view> linked;
    for (const SurveyedFile& file : survey_.files) {
      for (const Distribution* package : file.claimants) {
        if (file.is_input) read.emplace(package, file.location.name());
      }
    }
    for (const Link& link : inventory_.links) linked.insert(link.location.name());
    for (Distribution& package : index_.packages) {
      if (package.project_folder) folders.push_back(*package.project_folder);
      for (const Location& library : package.libraries) {
        if (read.count({&package, library.name()}) > 0) continue;
        const bool is_absent = !library.is_packed() && !file_status(library.text());
        if (is_absent && lies_in_an_input(library.text()))
          package.absent_libraries.push_back(library);
        package.has_unread_library |= is_absent || linked.count(library.name()) == 0;
      }
    }
    for (const std::string& folder : folders) {
      if (!lies_in_an_input(folder)) insert_sorted(survey_.unread_folders, folder);
    }
  }

  Inventory inventory_;
  const Inputs& inputs_;
  PackageIndex index_;
  Survey survey_;
  std::map<Location, LoaderView> views_;
  std::map<Location, const Prefix*> prefixes_;
  std::map<Location, const Binary*> code_at_;
  std::map<const HostFile*, SurveyedFile*> surveyed_;
  std::multimap<std::string, Location> by_name_;  ///< The shared libraries, in lower case.
  std::map<std::pair<const LoaderView*, std::string>, std::vector<Pin>> pins_;
};

}  // namespace

const Distribution* Survey::beside(const Distribution& package, std::string_view names) const {
  const std::vector<std::string_view> globs = split(names, ' ');
  return find_first(packages, [&](const Distribution& other) {
    const bool is_beside =
        &other == &package || (package.prefix != nullptr && other.prefix == package.prefix);
    return is_beside &&
           any(globs, [&](std::string_view glob) { return glob_matches(glob, other.normal_name); });
  });
}

bool has_no_tie_to_cuda(const Survey& survey) {
  const auto may_hold_code = [](const CodeFile& file) { return has_device_code(file.binary); };
  if (survey.files.empty() || !survey.prefixes.empty() || survey.is_process ||
      any(survey.code, may_hold_code) || !survey.missing_for_programs.empty())
    return false;
  return !any(survey.files, [](const SurveyedFile& file) {
    if (file.location.is_packed() || file.compiler ||
        any(file.linkage.needed, find_nvidia_library) || has_cuda_plugin_near(file))
      return true;
    // Programs on ggml ask libcuda for the GPUs even where they have no code for them.
    const bool opens_cuda = file.is_windows ? may_mention(file, {"nvcuda", "cudart"})
                                            : may_mention(file, {"libcuda", "libcublas"});
    return opens_cuda && !may_mention(file, {"ggml_backend"});
  });
}

Survey survey_of(Inventory inventory, const Inputs& inputs, bool is_local) {
  return Surveyor(std::move(inventory), inputs, is_local).finish();
}

}  // namespace cuprobe
