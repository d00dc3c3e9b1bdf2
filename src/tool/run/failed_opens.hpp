// The libraries that a watched process asked for in vain, where that concerns a GPU.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/nvidia/libraries.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {

/// A dlopen that failed, taken apart.
struct FailedOpen : Opening {
  const WatchedProcess* process = nullptr;
  std::string culprit;  ///< The library that was asked for, or one that it needs.
  std::string symbol;   ///< Where one is undefined.
  bool is_absent = false;
  HostFile user;  ///< The file that cannot do its work.
  /// CUDA or a framework is itself what is wrong, and not, say, a codec that a plug-in links.
  bool is_certain = false;
};

/// The latest first. A library that was sought in many folders, or by many processes, is there
/// once. One of which the process then loaded another version is not there at all.
std::vector<FailedOpen> failed_opens_in(const Recording& recording);

/// The version of a library that a process has loaded, or null.
const std::string* loaded_version_of(const std::string& name, const WatchedProcess& process);

inline bool is_libcuda(std::string_view path) { return stem_of(path) == "libcuda"; }
/// Whether it is the driver, one of CUDA's libraries or one of a framework's.
bool is_for_gpus(std::string_view path);

}  // namespace cuprobe
