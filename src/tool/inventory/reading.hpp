// Reads one file of any kind: a package and the packages within it, or a plain file.
#pragma once

#include "tool/inventory/archive.hpp"
#include "tool/inventory/progress.hpp"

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

/// How a file that can be read at any offset is packed; null where it is not.
const PackedFormat* packing_of(Source& file, std::string_view head);

/// A file on disk that is not packed.
FileContents read_plain_file(const Head& head, const Place& place, const Reading& reading);

/// A tar's members are left to unpack().
FileContents read_package(Source& file, const PackedFormat& format, const Place& place,
                          const Reading& reading);

/// The same for bytes of any format that can be read only once.
FileContents read_piped(const StreamReader& read, const Place& place, const Reading& reading);

}  // namespace cuprobe
