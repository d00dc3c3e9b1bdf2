// Hands the listed files to the readers, on a few threads.
#include "tool/inventory/inputs.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/binary/packing.hpp"
#include "core/binary/read.hpp"
#include "core/os/files.hpp"
#include "tool/base/location.hpp"
#include "tool/inventory/archive.hpp"
#include "tool/inventory/exclusions.hpp"
#include "tool/inventory/host_file.hpp"
#include "tool/inventory/layout.hpp"
#include "tool/inventory/loader_view.hpp"
#include "tool/inventory/plain_file.hpp"
#include "tool/inventory/program_libraries.hpp"
#include "tool/inventory/progress.hpp"
#include "tool/inventory/reading.hpp"
#include "tool/inventory/walk.hpp"
#include "tool/unpack/formats.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {
namespace {

using ListedFile = FileList::Entry;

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
  const FileList list = list_files(
      inputs, destination ? Environments::as_python_sees_them : Environments::as_folders, progress);
  Inventory inventory = read_list(list, inputs, host_files, progress);
  if (!inputs.dependencies && !destination) return inventory;
  // What a file needs is known only once it has been read.
  std::set<std::string> named_paths;
  for (const std::string& path : inputs.paths) named_paths.insert(with_slashes(path));
  const std::vector<Dependency> needed =
      inputs.dependencies ? dependencies_of_members(inventory)
                          : libraries_of_programs(inventory, named_paths, *destination);
  if (needed.empty()) return inventory;

  for (const Dependency& library : needed) {
    if (library.path) inventory.followed.push_back(*library.path);
  }
  inventory.add(
      read_list(list_needed(needed, list, inputs, progress), inputs, host_files, progress));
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
      if (auto host = read_host_file(module->path)) {
        inventory.host_files.push_back(std::move(*host));
      }
    }
    inventory.add(std::move(module), true);
  }
  return inventory;
}

}  // namespace

Inventory read_inputs(const Inputs& inputs, std::optional<Destination> destination) {
  const HostFiles host_files =
      destination || inputs.dependencies ? HostFiles::read : HostFiles::skip;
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
