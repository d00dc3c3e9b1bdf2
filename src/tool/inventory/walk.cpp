// Walks folders. Each file is listed once, and its other names become links to that one.
#include "tool/inventory/walk.hpp"

#include <set>
#include <system_error>
#include <utility>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/location.hpp"
#include "tool/base/names.hpp"
#include "tool/inventory/manifest.hpp"
#include "tool/inventory/projects.hpp"
#include "tool/inventory/pth_files.hpp"
#include "tool/unpack/formats.hpp"

namespace cuprobe {
namespace {

using ListedFile = FileList::Entry;

std::string with_last_slash(const std::string& folder) {
  return ends_with(folder, "/") ? folder : folder + '/';
}

Layout read_layout_in(const std::string& folder) {
  const auto read = [&](const std::string& name) -> std::optional<std::string> {
    const auto status = file_status(folder + name);
    if (!status || status->type != FileType::regular) return std::nullopt;
    if (status->size > kMaxDocumentBytes) return "";
    return read_text_file(folder + name).value_or("");
  };
  return read_layout({read, [&](const std::string& inner) { return list_folder(folder + inner); }});
}

/// An exported container, whose absolute links and paths are not this machine's.
bool is_unpacked_system(const std::string& real_folder) {
  return real_folder != "/" && is_folder(real_folder + "etc") && is_folder(real_folder + "usr") &&
         !file_status(real_folder + "conda-meta") && !file_status(real_folder + "pyvenv.cfg");
}

/// Reaches each file once, whatever links lead to it.
class Walker {
 public:
  Walker(const Inputs& inputs, Environments environments, const ProgressMeter& progress)
      : inputs_(inputs), environments_(environments), progress_(progress) {}

  void add_argument(const std::string& path) {
    const auto status = path == "-" ? std::nullopt : file_status(path);
    if (status && status->type == FileType::folder) return walk(path);
    ListedFile file;
    file.path = path;
    file.exclusions = std::make_shared<Exclusions>(Exclusions::for_file(inputs_.excludes, path));
    if (file.exclusions->drop_file(path, list_.met)) return;
    if (status) {
      file.size_bytes = status->size;
      list_.seen.emplace(status->id, list_.files.size());
    }
    list_.files.push_back(std::move(file));
  }

  void add_dependencies() {
    const std::size_t count = list_.files.size();
    for (std::size_t i = 0; i < count; ++i) {
      progress_.fail_if_stopped();
      // A file that cannot be read is reported when it is read.
      const auto dependencies = find_dependencies(list_.files[i].path);
      if (dependencies) add_needed(*dependencies);
    }
  }

  void add_needed(const std::vector<Dependency>& dependencies) {
    ListedFile needed;
    needed.origin = Origin::needed;
    needed.exclusions = std::make_shared<Exclusions>(Exclusions::for_any_path(inputs_.excludes));
    for (const Dependency& dependency : dependencies) {
      if (!needed_.insert(dependency.path.value_or(dependency.name)).second) continue;
      if (needed.exclusions->drop_file(dependency.name, list_.met)) continue;
      if (dependency.path) {
        needed.path = *dependency.path;
        visit(needed);
      } else {
        list_.met.not_found.push_back(dependency);
      }
    }
  }

  void pass_over(const FileList& earlier) {
    for (const auto& [id, place] : earlier.seen) list_.seen.emplace(id, std::nullopt);
  }

  FileList take() { return std::move(list_); }

 private:
  /// Links come last, so that a file goes by its own name.
  void walk(const std::string& path) {
    const std::string real_root = with_last_slash(real_path(path).value_or(path));
    ListedFile root;
    root.path = path;
    root.origin = Origin::in_folder;
    root.inner = with_last_slash(path).size();
    root.is_installed = lies_in_python_packages(real_root);
    root.exclusions = std::make_shared<Exclusions>(Exclusions::for_folder(inputs_.excludes, path));
    is_confined_ = is_unpacked_system(real_root);
    visit(root);
    while (!imported_.empty() || !links_.empty()) {
      for (; !imported_.empty(); imported_.pop_front()) {
        visit_imported(ListedFile(imported_.front()));
      }
      follow_links(real_root);
    }
  }

  void follow_links(const std::string& real_root) {
    for (; !links_.empty(); links_.pop_front()) {
      const ListedFile link = links_.front();
      const auto target = real_path(link.path);
      // A link to a folder above would bring in everything beside this one.
      const bool leads_up = target && starts_with(real_root, with_last_slash(*target));
      const bool leads_out = is_confined_ && target && !starts_with(*target, real_root);
      if (!leads_up && !leads_out && visit(link)) continue;
      const std::string written = link_target(link.path).value_or("");
      if (!target && contains(written, ".git/annex/objects/") &&
          purpose_of_name(link.path) == Purpose::software && !link.exclusions->matches(link.path)) {
        list_.met.errors.push_back(
            {ErrorCode::damaged, link.path, "it is only a git-annex link, without its content"});
      }
      list_.met.links.push_back({Location(link.path), written});
    }
  }

  bool follows_python() const {
    return environments_ == Environments::as_python_sees_them && !is_confined_;
  }

  static std::string normal_folder(const std::string& path) {
    return path.size() > 1 && ends_with(path, "/") ? normal_folder(path.substr(0, path.size() - 1))
                                                   : path;
  }

  /// An unpacked wheel has metadata too, but no `.pth` file of it is ever read.
  static bool is_folder_of_packages(const std::string& path) {
    return lies_in_python_packages(file_name(normal_folder(path)));
  }

  /// From here on, `folder` and what lies below it are that Python's, and its other folders follow.
  void enter_python(ImportPath found, ListedFile& folder) {
    auto& pythons = list_.met.pythons;
    const auto* known = find_first(
        pythons, [&](const auto& each) { return each->real_prefix == found.real_prefix; });
    folder.python = known != nullptr
                        ? *known
                        : pythons.emplace_back(std::make_shared<ImportPath>(std::move(found)));
    folder.is_in_project = false;
    if (known != nullptr) return;
    for (const ImportFolder& imported : folder.python->folders) {
      const bool is_project = imported.kind == ImportFolder::Kind::project;
      for (const std::string& path :
           is_project ? importable_in(imported.path) : std::vector{imported.path}) {
        ListedFile& entry = imported_.emplace_back(folder);
        entry.path = path;
        entry.inner = with_last_slash(folder_of(path)).size();
        entry.is_installed = true;
        entry.is_in_project = imported.kind != ImportFolder::Kind::packages;
        entry.exclusions =
            std::make_shared<Exclusions>(Exclusions::for_file(inputs_.excludes, path));
      }
    }
  }

  void visit_imported(const ListedFile& entry) {
    project_files_ = 0;
    visit(entry);
    if (project_files_ > kMostProjectFiles) {
      list_.met.unread.push_back({entry.path, kMostProjectFiles});
    }
  }

  bool is_never_imported(const ListedFile& entry) const {
    if (!entry.python) return false;
    return entry.python->hidden.count(entry.path) > 0 ||
           (entry.is_in_project && is_left_by_a_build(file_name(entry.path), entry.python->python));
  }

  /// Returns whether it is accounted for under this path.
  bool visit(const ListedFile& entry) {
    if (is_never_imported(entry)) return true;
    std::error_code error;
    const auto status = file_status(entry.path, &error);
    if (!status) {
      if (!means_absent(error) && !entry.exclusions->drop_file(entry.path, list_.met)) {
        report(entry.path, error);
      }
      return false;
    }
    const bool is_folder = status->type == FileType::folder;
    if (!is_folder && status->type != FileType::regular) return false;
    if (is_folder ? entry.exclusions->drop_folder(entry.path, list_.met)
                  : entry.exclusions->drop_file(entry.path, list_.met)) {
      return false;
    }
    if (is_folder) {
      // Two environments may link to one folder, and each must see all of it.
      if (!seen_folders_.emplace(entry.python.get(), status->id).second) return false;
      visit_children(entry);
      return true;
    }
    const auto [first, is_new] = list_.seen.try_emplace(status->id, list_.files.size());
    if (!is_new && first->second && list_.files[*first->second].path == entry.path) return true;
    // Metadata means something else in each place, and is small.
    if (is_new || manifest_kind(Location(entry.path))) {
      list_.files.emplace_back(entry).size_bytes = status->size;
      return true;
    }
    if (!first->second || entry.origin != Origin::in_folder) return false;
    list_.met.links.push_back({Location(entry.path), link_target(entry.path).value_or(""),
                               Location(list_.files[*first->second].path)});
    return true;
  }

  void visit_children(ListedFile folder) {
    progress_.fail_if_stopped();
    std::error_code error;
    const std::vector<FolderEntry> children = folder_entries(folder.path, &error);
    if (error) report(folder.path, error);
    const std::string prefix = with_last_slash(folder.path);
    const auto is_metadata = [](const FolderEntry& child) {
      return ends_with(child.name, ".dist-info");
    };
    if (any(children, is_metadata)) folder.is_installed = true;
    const auto marks_prefix = [](const FolderEntry& child) {
      return child.name == "pyvenv.cfg" || child.name == "conda-meta";
    };
    if (follows_python() && any(children, marks_prefix)) {
      // An environment within a project is another Python's.
      if (folder.is_in_project) return;
      enter_python(import_path_of_prefix(normal_folder(folder.path)), folder);
    } else if (follows_python() && !folder.python && is_folder_of_packages(folder.path)) {
      enter_python(import_path_of_packages(normal_folder(folder.path)), folder);
    }
    if (any(children, [](const FolderEntry& child) { return is_image_index(child.name); })) {
      add_layout(folder, prefix);
    }
    ListedFile entry = folder;
    for (const FolderEntry& child : children) {
      entry.path = prefix + child.name;
      if (is_part_of_image(entry.path)) continue;
      if (folder.is_in_project && ++project_files_ > kMostProjectFiles) break;
      if (child.type != FileType::folder && folder.is_installed && is_source_name(child.name) &&
          !manifest_kind(Location(entry.path))) {
        // Opening these would be most of the time of a first check.
        if (!entry.exclusions->drop_file(entry.path, list_.met)) ++list_.met.unlisted;
      } else if (child.type == FileType::link) {
        links_.push_back(entry);
      } else {
        visit(entry);
      }
    }
    if (!layouts_.empty() && layouts_.back().first == prefix) layouts_.pop_back();
  }

  void add_layout(ListedFile folder, const std::string& prefix) {
    folder.layout = std::make_shared<Layout>(read_layout_in(prefix));
    if (folder.layout->is_empty()) return;
    folder.path = prefix.substr(0, prefix.size() - 1);
    for (const std::string& layer : folder.layout->layers) {
      folder.size_bytes += file_status(prefix + layer).value_or(FileStatus{}).size;
    }
    layouts_.emplace_back(prefix, folder.layout);
    list_.files.push_back(std::move(folder));
  }

  bool is_part_of_image(const std::string& path) const {
    return any(layouts_,
               [&](const auto& open) { return open.second->owns(path.substr(open.first.size())); });
  }

  void report(const std::string& path, std::error_code error) {
    list_.met.errors.push_back({ErrorCode::unreadable, path, system_message(error.value())});
  }

  const Inputs& inputs_;
  Environments environments_;
  const ProgressMeter& progress_;
  bool is_confined_ = false;  ///< The walk is within an unpacked system, and must not leave it.
  std::set<std::pair<const ImportPath*, FileId>> seen_folders_;
  std::deque<ListedFile> imported_;  ///< The folders of the Pythons that were met.
  std::size_t project_files_ = 0;
  FileList list_;
  std::set<std::string> needed_;
  std::deque<ListedFile> links_;
  /// Those of the folders that the walk is within.
  std::vector<std::pair<std::string, std::shared_ptr<const Layout>>> layouts_;
};

}  // namespace

FileList list_files(const Inputs& inputs, Environments environments,
                    const ProgressMeter& progress) {
  Walker walker(inputs, environments, progress);
  for (const std::string& path : inputs.paths) walker.add_argument(with_slashes(path));
  if (inputs.dependencies) walker.add_dependencies();
  return walker.take();
}

FileList list_needed(const std::vector<Dependency>& needed, const FileList& earlier,
                     const Inputs& inputs, const ProgressMeter& progress) {
  Walker walker(inputs, Environments::as_folders, progress);
  walker.pass_over(earlier);
  walker.add_needed(needed);
  return walker.take();
}

}  // namespace cuprobe
