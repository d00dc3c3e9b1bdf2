// Where the loader looks for a library that one file asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/binary/elf.hpp"
#include "core/ldso/search.hpp"

namespace cuprobe {

/// A file as the loader holds it.
struct LoadedFile {
  std::string name;                            ///< What a Dependency calls it.
  std::string origin;                          ///< What `$ORIGIN` stands for.
  std::optional<Linkage> linkage;              ///< Empty where it is no library at all.
  std::vector<std::string> inherited_rpath{};  ///< The RPATH of each file that led to it.
  bool led_to_by_musl = false;                 ///< One of those files is linked to musl.
};

/// Reads a program, or a library that is opened by its path.
LoadedFile open_root(const std::string& path);

/// Whether musl's loader would load it, and not glibc's.
bool is_for_musl(const LoadedFile& file);

/// The folders of a file's RPATH, and then those that it inherits.
std::vector<std::string> rpath_of(const LoadedFile& file, const SystemSearch& system);

/// The files named `name` that `asker`'s search reaches, in the loader's order.
std::vector<Candidate> candidates_for(const LoadedFile& asker, const std::string& name,
                                      const SystemSearch& system,
                                      const std::string& program_origin);
/// The same for a program or library on disk.
std::vector<Candidate> candidates_for(const std::string& path, const std::string& name,
                                      const SystemSearch& system);

}  // namespace cuprobe
