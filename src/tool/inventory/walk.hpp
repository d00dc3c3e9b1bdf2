// From the paths that were typed to the files to read.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/inputs.hpp>
#include <cuprobe/inspect.hpp>

#include "core/os/files.hpp"
#include "tool/inventory/exclusions.hpp"
#include "tool/inventory/import_path.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/layout.hpp"
#include "tool/inventory/progress.hpp"

namespace cuprobe {

enum class Origin { named, in_folder, needed };

struct FileList {
  struct Entry {
    std::string path;
    Origin origin = Origin::named;
    std::uint64_t size_bytes = 0;
    std::size_t inner = 0;      ///< Where the part of `path` starts that lies below its input.
    bool is_installed = false;  ///< Among Python's packages.
    std::shared_ptr<const Exclusions> exclusions;
    std::shared_ptr<const Layout> layout;  ///< Set for a folder of images, which is read as one.
    std::shared_ptr<const ImportPath> python;  ///< The one whose folders it was found in.
    bool is_in_project = false;  ///< Among somebody's sources, which that Python imports from.
  };
  std::deque<Entry> files;  ///< In a fixed order.
  Inventory met;            ///< What the walk itself found: links, errors and what it left out.
  /// Every file that was reached, and its place in `files`. It has none if an earlier walk had it.
  std::map<FileId, std::optional<std::size_t>> seen;
};

/// Whether an environment among the inputs stands for all that its Python imports.
enum class Environments { as_folders, as_python_sees_them };

FileList list_files(const Inputs& inputs, Environments environments, const ProgressMeter& progress);

/// The libraries that an `earlier` walk has not reached.
FileList list_needed(const std::vector<Dependency>& needed, const FileList& earlier,
                     const Inputs& inputs, const ProgressMeter& progress);

}  // namespace cuprobe
