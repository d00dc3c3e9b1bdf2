// Reads one file that is not packed.
#pragma once

#include <string_view>

#include <cuprobe/inspect.hpp>

#include "core/binary/read.hpp"
#include "tool/inventory/archive.hpp"
#include "tool/inventory/exclusions.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/progress.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {

/// Whether to fill Inventory::host_files and Inventory::loader_caches.
enum class HostFiles { skip, read };

/// How the files of one input are read.
struct Reading {
  InspectOptions options;
  HostFiles host_files;
  const Exclusions& exclusions;
  ProgressMeter& progress;
  Threads threads = Threads::one;  ///< For the search of a plain file.
};

/// What is known of a file's bytes before it is read.
struct Head {
  std::string_view bytes;
  bool is_whole = false;
};

/// A file on disk.
FileContents read_plain_file(const Head& head, const Place& place, const Reading& reading);

/// A member of a package, or standard input. `head` is what `data` has peeked at.
FileContents read_plain_stream(Stream& data, const Head& head, const Place& place,
                               const Reading& reading);

}  // namespace cuprobe
