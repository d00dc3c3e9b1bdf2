// Finds libcuda and loads it, in this process or in a child.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/machine.hpp>

#include "core/base/platform.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/api.hpp"

namespace cuprobe {

inline constexpr const char* kLibcuda = kIsWindows ? "nvcuda.dll"
                                        : kIsLinux ? "libcuda.so.1"
                                                   : "libcuda.dylib";

/// The copies for this processor that the search of the file at `asker` reaches, in order.
std::vector<Candidate> libcuda_for(const std::string& asker, const SystemSearch& search);

/// The copies in the folders where drivers live although the loader may not look there.
std::vector<std::string> libcuda_in_known_places(const std::string& root);

// A child is another program, so it does not know what this one has loaded, nor its RPATH. These
// calls work that out without asking the loader, whose lock another thread may hold for ever.

/// The libcuda that this process has loaded.
std::optional<std::string> loaded_libcuda();

/// What a child must open to get the libcuda that this process would get: a path, or the plain name
/// where any program's search leads to the same file.
std::string hosts_libcuda();

struct OpenedLibrary {
  void* handle = nullptr;
  std::optional<std::string> path;
  std::string error;  ///< The loader's words, where `handle` is null.
};

/// A process in which libcuda can be loaded and called: this one, or a child.
class DriverProcess {
 public:
  DriverProcess() = default;
  DriverProcess(const DriverProcess&) = delete;
  DriverProcess& operator=(const DriverProcess&) = delete;
  virtual ~DriverProcess() = default;

  virtual OpenedLibrary open(const std::string& name) = 0;
  virtual Api resolve(void* library) = 0;
};

/// libcuda as far as it has answered. `api` may be called only while ready() holds.
struct Libcuda {
  Driver driver;
  Api api;
  void* handle = nullptr;  ///< In the process that loaded it.
  int device_count = 0;    ///< Set by initialise().

  bool ready() const { return driver.state == DriverState::ready; }
  /// Records that `call` failed.
  void give_up(const char* call, int code);
};

/// Finds libcuda, loads it in `process` and asks its version. Does not call `cuInit`.
/// The known places are looked for below `root`.
Libcuda load_libcuda(DriverProcess& process, const std::string& explicit_path,
                     const std::string& root = "");
/// The same in this process.
Libcuda load_libcuda(const std::string& explicit_path, const std::string& root = "");

}  // namespace cuprobe
