// Reads the loader's list of the files in this process. Unlike dladdr, nothing here waits for a
// thread that is within dlopen. That thread may in turn wait for the CUDA runtime that calls us.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>

#include "tool/watch/basics.hpp"

namespace cuprobe::watch {

/// Returns the loader's entry for this library.
const link_map* own_object();

/// Gives `visit` each loaded file until it returns true. The list does not change meanwhile.
template <class Visit>
void visit_objects(Visit visit) {
  const auto call = [](dl_phdr_info* object, std::size_t, void* data) {
    return static_cast<int>((*static_cast<Visit*>(data))(*object));
  };
  dl_iterate_phdr(call, &visit);
}

/// A Place says where in a file something in memory came from.
struct Place {
  const char* file = nullptr;  ///< The loader calls the program "". Null means no file.
  std::uint64_t offset = 0;
};

Place place_of(const void* address);
/// Returns the absolute path of a Place's file. It lies in `buffer` if it had to be put together.
const char* full_path(const char* file, Path& buffer);
/// Tells whether the name of some loaded file starts with `prefix`.
bool has_loaded(const char* prefix);

/// Counts the files that have been unloaded. An address stays good while this stays the same.
std::uint64_t unload_count();

}  // namespace cuprobe::watch
