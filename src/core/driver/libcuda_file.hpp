// What a libcuda on disk is, told without loading it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cuprobe {

struct LibcudaFile {
  enum class Kind { driver, compat, stub, empty, other_processor, broken };

  std::string path;
  std::string real_path;
  Kind kind = Kind::broken;
  std::optional<std::string> release;  ///< "580.95.05", where the file's name carries it.
  std::vector<int> compat_branches;    ///< The kernel drivers that its note accepts.
};

LibcudaFile examine_libcuda(const std::string& path);

/// The numbers of `"driver": [535, 550]` in the JSON of a compat library's note.
std::vector<int> accepted_branches(const std::string& note);

/// "580.95.05", from /sys or /proc below `root`.
std::optional<std::string> kernel_module_release(const std::string& root);

/// "a stub", "an empty file" and so on.
const char* to_string(LibcudaFile::Kind kind);

}  // namespace cuprobe
