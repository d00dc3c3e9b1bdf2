#pragma once

#include <deque>

#include <cuprobe/inputs.hpp>

#include "tool/inventory/inventory.hpp"
#include "tool/inventory/layout.hpp"
#include "tool/inventory/program_libraries.hpp"
#include "tool/inventory/progress.hpp"
#include "tool/inventory/reading.hpp"

namespace cuprobe {

// From the paths that were typed to the files to read.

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
  };
  std::deque<Entry> files;  ///< In a fixed order.
  Inventory met;            ///< What the walk itself found: links, errors and what it left out.
  /// Every file and folder that was reached, and for a file its place in `files`.
  std::map<FileId, std::optional<std::size_t>> seen;
};

FileList list_files(const Inputs& inputs, const ProgressMeter& progress);

/// Reads every input, several at a time. The order of the result does not depend on timing.
/// With a `destination`, the libraries that each program loads there are read too.
Inventory read_inputs(const Inputs& inputs, HostFiles host_files = HostFiles::read,
                      std::optional<Destination> destination = {});

}  // namespace cuprobe
