#include "tool/inventory/inputs.hpp"

#include <condition_variable>

#include "tool/inventory/loader_view.hpp"
#include "tool/inventory/names.hpp"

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

/// Reaches each file once, whatever links lead to it.
class Walker {
 public:
  Walker(const Inputs& inputs, const ProgressMeter& progress)
      : inputs_(inputs), progress_(progress) {}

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
    visit(root);
    for (; !links_.empty(); links_.pop_front()) {
      const ListedFile& link = links_.front();
      const auto target = real_path(link.path);
      // A link to a folder above would bring in everything beside this one.
      const bool leads_up = target && starts_with(real_root, with_last_slash(*target));
      if (!leads_up && visit(link)) continue;
      const std::string written = link_target(link.path).value_or("");
      if (!target && contains(written, ".git/annex/objects/") &&
          purpose_of_name(link.path) == Purpose::software && !link.exclusions->matches(link.path)) {
        list_.met.errors.push_back(
            {ErrorCode::damaged, link.path, "it is only a git-annex link, without its content"});
      }
      list_.met.links.push_back({Location(link.path), written});
    }
  }

  /// Returns whether it now goes by this path.
  bool visit(const ListedFile& entry) {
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
    const auto [first, is_new] = list_.seen.try_emplace(status->id);
    if (!is_new) {
      if (first->second) add_other_name(entry, list_.files[*first->second]);
      return false;
    }
    if (is_folder) {
      visit_children(entry);
    } else {
      first->second = list_.files.size();
      list_.files.emplace_back(entry).size_bytes = status->size;
    }
    return true;
  }

  /// Environments that share a cache have a hundred thousand hard links, of which few are binaries.
  void add_other_name(const ListedFile& entry, const ListedFile& first) {
    if (entry.path == first.path || purpose_of_name(entry.path) != Purpose::software) return;
    if (entry.origin == Origin::in_folder && !link_target(entry.path)) {
      list_.met.links.push_back({Location(entry.path), "", Location(first.path)});
    }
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
    if (any(children, [](const FolderEntry& child) { return is_image_index(child.name); })) {
      add_layout(folder, prefix);
    }
    ListedFile entry = folder;
    for (const FolderEntry& child : children) {
      entry.path = prefix + child.name;
      if (is_part_of_image(entry.path)) continue;
      if (child.type == FileType::link) {
        links_.push_back(entry);
      } else if (child.type == FileType::regular && folder.is_installed &&
                 is_source_name(child.name) && !ends_with(entry.path, "/torch/version.py")) {
        // Opening these would be most of the time of a first check.
        if (!entry.exclusions->drop_file(entry.path, list_.met)) ++list_.met.unlisted;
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
  const ProgressMeter& progress_;
  FileList list_;
  std::set<std::string> needed_;
  std::deque<ListedFile> links_;
  /// Those of the folders that the walk is within.
  std::vector<std::pair<std::string, std::shared_ptr<const Layout>>> layouts_;
};

constexpr std::size_t kMaxThreads = 4;  // Each adds its largest file to the peak of memory.

/// Each open package holds a decompressor's window and a member's tables, so two are enough.
class PackageTurns {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    freed_.wait(guard, [&] { return free_ > 0; });
    --free_;
  }
  void unlock() {
    const std::lock_guard guard(mutex_);
    ++free_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  int free_ = 2;
};

/// Most files are small, and one system call then reads all of each.
std::string head_of(FileSource& file) {
  if (file.size() <= kPackingHeadBytes) return file.read_some({0, file.size()});
  const std::string head = file.read_some({0, 4 * kKiB});
  return needs_longer_head(head) ? file.read_some({0, kPackingHeadBytes}) : head;
}

FileContents read_from_disk(const std::string& path, Place place, Origin origin,
                            const Reading& reading, PackageTurns& turns) {
  reading.progress.start_file(path);
  FileSource file(path);
  const std::string head = head_of(file);
  if (const PackedFormat* format = packing_of(file, head)) {
    const std::lock_guard turn(turns);
    return read_package(file, *format, place, reading);
  }
  place.location = Location(path);
  FileContents contents = read_plain_file({head, head.size() == file.size()}, place, reading);
  if (origin == Origin::needed && !contents.shows_code && identify(head) == Format::other) {
    fail_damaged(0, "the loader would pick it, and it is no shared library");
  }
  return contents;
}

Inventory read_file(const ListedFile& file, const Reading& reading, PackageTurns& turns) {
  const Place place{Location(file.path), file.origin == Origin::named};
  FileContents contents = file.path == "-"
                              ? read_piped(open_stream("-"), place, reading)
                              : read_from_disk(file.path, place, file.origin, reading, turns);
  unpack(contents, place.location, reading.exclusions);
  if (file.origin == Origin::in_folder) {
    demote_errors_in_data(contents, file.path.substr(file.inner), file.is_installed);
  }
  return std::move(contents.inventory);
}

Inventory read_images(const ListedFile& folder, const Reading& reading, PackageTurns& turns) {
  Layers layers;
  for (const std::string& name : folder.layout->layers) {
    const std::string path = cat(folder.path, '/', name);
    if (!lies_within_layout(name) || !is_regular_file(path)) continue;
    Place place{Location(folder.path).member(name)};
    place.may_be_layer = true;
    layers[name] = std::make_shared<FileContents>(
        read_from_disk(path, place, Origin::in_folder, reading, turns));
    if (const auto status = file_status(path)) layers[name]->size_bytes = status->size;
  }
  return stack_images(*folder.layout, std::move(layers), Location(folder.path), reading.exclusions);
}

Inventory read_list(const FileList& list, const Inputs& inputs, HostFiles host_files,
                    ProgressMeter& progress) {
  std::vector<std::uint64_t> sizes;
  for (const ListedFile& file : list.files) sizes.push_back(file.size_bytes);

  // Several files keep the processors busy as it is.
  const Threads threads = sizes.size() == 1 ? Threads::two : Threads::one;
  PackageTurns turns;
  std::vector<std::unique_ptr<Inventory>> found(sizes.size());
  std::atomic<std::size_t> unlisted{0};
  run_largest_first(sizes, kMaxThreads, [&](std::size_t i) {
    progress.fail_if_stopped();
    const ListedFile& file = list.files[i];
    const Reading reading{inputs.inspect, host_files, *file.exclusions, progress, threads};
    const auto read = file.layout ? read_images : read_file;
    Inventory part;
    const auto failure = failure_of([&] { part = read(file, reading, turns); });
    if (failure) part.errors.push_back(*failure);
    part.move_to(Location(file.path));
    if (part.is_empty()) {
      unlisted += part.unlisted;
    } else {
      found[i] = std::make_unique<Inventory>(std::move(part));
    }
  });

  Inventory inventory = list.met;
  inventory.unlisted += unlisted;
  for (std::unique_ptr<Inventory>& part : found) {
    if (part) inventory.add(std::move(*part));
    part.reset();
  }
  return inventory;
}

Inventory read_files(const Inputs& inputs, HostFiles host_files,
                     std::optional<Destination> destination, ProgressMeter& progress) {
  const FileList list = list_files(inputs, progress);
  Inventory inventory = read_list(list, inputs, host_files, progress);
  if (!inputs.dependencies && !destination) return inventory;
  // What a file needs is known only once it has been read.
  std::set<std::string> named_paths;
  for (const std::string& path : inputs.paths) named_paths.insert(with_slashes(path));
  const std::vector<Dependency> needed =
      inputs.dependencies ? dependencies_of_members(inventory)
                          : libraries_of_programs(inventory, named_paths, *destination);
  if (needed.empty()) return inventory;
  Walker walker(inputs, progress);
  walker.pass_over(list);
  walker.add_needed(needed);
  for (const Dependency& library : needed) {
    if (library.path) inventory.followed.push_back(*library.path);
  }
  inventory.add(read_list(walker.take(), inputs, host_files, progress));
  return inventory;
}

Inventory read_process(const Inputs& inputs, HostFiles host_files) {
  Inventory inventory;
  auto modules = inspect_process(*inputs.pid, inputs.inspect);
  if (!modules) {
    inventory.errors.push_back(modules.error());
    return inventory;
  }
  const Exclusions exclusions = Exclusions::for_any_path(inputs.excludes);
  for (Result<Binary>& module : *modules) {
    if (exclusions.drop_file(module ? module->path : module.error().path, inventory)) continue;
    if (module && host_files == HostFiles::read) {
      if (auto host = read_host_file(module->path))
        inventory.host_files.push_back(std::move(*host));
    }
    inventory.add(std::move(module), true);
  }
  return inventory;
}

}  // namespace

FileList list_files(const Inputs& inputs, const ProgressMeter& progress) {
  Walker walker(inputs, progress);
  for (const std::string& path : inputs.paths) walker.add_argument(with_slashes(path));
  if (inputs.dependencies) walker.add_dependencies();
  return walker.take();
}

Inventory read_inputs(const Inputs& inputs, HostFiles host_files,
                      std::optional<Destination> destination) {
  if (inputs.paths.empty() == !inputs.pid) {
    fail(ErrorCode::invalid_argument, "give either paths or a process id");
  }
  const auto piped = std::count(inputs.paths.begin(), inputs.paths.end(), "-");
  if (piped > 1) fail(ErrorCode::invalid_argument, "standard input can be read only once");
  if (piped == 1 && standard_input_is_terminal()) {
    fail(ErrorCode::invalid_argument, "standard input is a terminal: pipe a file into it");
  }
  Inventory inventory;
  ProgressMeter progress(inputs.progress);
  progress.watch([&] {
    inventory = inputs.pid ? read_process(inputs, host_files)
                           : read_files(inputs, host_files, destination, progress);
  });
  for (const std::string& glob : inputs.excludes) inventory.left_out.try_emplace(glob);
  return inventory;
}

}  // namespace cuprobe
