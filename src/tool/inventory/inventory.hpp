// What reading some inputs found, before anything is known of how the files relate.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "tool/base/glob.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/inventory/file_tree.hpp"
#include "tool/inventory/host_file.hpp"
#include "tool/inventory/import_path.hpp"
#include "tool/inventory/manifest.hpp"

namespace cuprobe {

/// Another name for a file or a folder.
struct Link {
  Location location;
  std::string target;                  ///< As it is written. Empty for a hard link.
  std::optional<Location> original{};  ///< The name under which the file was read, where it was.
};

/// The `etc/ld.so.cache` of a package or an image.
struct LoaderCache {
  Location location;
  std::string bytes;
};

/// What one glob has left out.
struct LeftOut {
  std::size_t files = 0;
  std::size_t folders = 0;  ///< On disk, where they are not entered.
};

/// What reading some inputs found.
struct Inventory {
  std::vector<CodeFile> code;
  std::vector<Manifest> manifests;
  std::vector<HostFile> host_files;  ///< Programs and libraries, with or without device code.
  std::vector<Link> links;
  std::vector<std::shared_ptr<const ImportPath>> pythons;
  std::vector<Unread> unread;
  std::vector<ContainerImage> images;
  std::vector<LoaderCache> loader_caches;
  std::vector<Error> errors;
  std::vector<Error> unread_data;           ///< Data files that are damaged or cannot be opened.
  std::map<std::string, LeftOut> left_out;  ///< By glob.
  std::size_t unlisted = 0;                 ///< The other files.
  std::set<std::string> runtime_compilers;
  std::vector<Dependency> not_found;
  std::vector<std::string> followed;  ///< The libraries that were read because an input needs them.

  /// Binary::path gives its location.
  void add(Result<Binary> read, bool always_list = false);
  void add(Inventory other);
  /// For one whose locations were relative to a file.
  void move_to(const Location& file);
  /// Whether it holds nothing but the count of other files.
  bool is_empty() const;
};

}  // namespace cuprobe
