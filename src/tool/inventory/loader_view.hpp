// The files that one loader sees: this machine's, a package's or an image's.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/inspect.hpp>

#include "core/ldso/candidates.hpp"
#include "core/ldso/search.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/inventory/file_tree.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/packages.hpp"

namespace cuprobe {

/// Within a package or an image, the loader's paths start at its top: "/usr/lib/libc.so.6".
class LoaderView {
 public:
  /// `top` is empty for the disk. Without `sees_this_system`, the search leaves out this process's
  /// variables and this machine's folders. An image has its own.
  LoaderView(const Inventory& inventory, Location top, bool sees_this_system);
  LoaderView(const LoaderView&) = delete;
  LoaderView& operator=(const LoaderView&) = delete;
  ~LoaderView() = default;

  bool is_image() const { return is_image_; }
  /// Those of the inventory that lie here.
  const std::vector<const HostFile*>& files() const { return files_; }
  /// As a program that runs here would find it.
  std::optional<std::string> variable(const std::string& name) const;

  /// Through any links. A file on disk is read if it was not among the inputs.
  const HostFile* file_at(const std::string& loader_path);
  const HostFile* file_at(const Location& location);

  struct Found {
    const HostFile* file;
    Via via;
  };
  /// The first library of that name that `asker` gets, and then those that its own paths lead to.
  std::vector<Found> search(const HostFile& asker, const std::string& name);

  /// Everything that is loaded with `file`. The paths of members are the loader's.
  std::vector<Dependency> dependencies_of(const HostFile& file);
  /// Whether such a path lies within this package or image.
  bool holds(const std::string& loader_path) const {
    return members_.file_at(loader_path) != nullptr;
  }

 private:
  LoaderSystem loader_system(const Inventory& inventory) const;
  bool reaches_disk() const { return top_.empty() || (sees_this_system_ && !is_image_); }
  LoadedFile as_root(const HostFile& file) const;
  std::vector<Dependency> dlls_beside(const HostFile& file);
  std::vector<Candidate> candidates(const HostFile& asker, const std::string& name) const;

  Location top_;
  bool sees_this_system_;
  bool is_image_ = false;
  const ContainerImage* image_ = nullptr;
  std::vector<const HostFile*> files_;
  FileTree<const HostFile*> members_;
  RealFolders real_;
  /// By their paths, and by the same with the folders' links resolved.
  std::map<std::string, const HostFile*> on_disk_;
  std::vector<std::unique_ptr<HostFile>> read_later_;
  std::optional<SystemSearch> search_;
};

inline bool is_own_path(Via via) {
  return via == Via::own_path || via == Via::rpath || via == Via::runpath;
}

/// What the programs and libraries within packages and images need from outside, and on Linux those
/// for Windows: the files on this
/// machine's disk, and those that are nowhere. Each comes once.
std::vector<Dependency> dependencies_of_members(const Inventory& inventory);

}  // namespace cuprobe
