// Where the loader of glibc or musl looks for a library, worked out without running it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/platform.hpp"

namespace cuprobe {

/// The subfolders in which glibc's loader looks first, for builds tuned to the processor.
struct Hwcaps {
  std::string platform;                 ///< What `$PLATFORM` stands for.
  std::vector<std::string> subfolders;  ///< Best first: "glibc-hwcaps/x86-64-v3", "tls".
};

/// For a machine that is not known, taken to have a recent processor and loader.
Hwcaps assumed_hwcaps(std::string_view processor);

/// What leads the loader to a file, in the order in which it tries them.
enum class Via { own_path, preload, rpath, library_path, runpath, cache, system_folder };
/// "LD_LIBRARY_PATH", "RUNPATH" and so on.
const char* to_string(Via via);

/// A file that the loader would try, and what makes it try there.
struct Candidate {
  std::string path;
  Via via;
};

/// The paths that the bytes of /etc/ld.so.cache give for `name`, or for "" all of them.
std::vector<std::string> cached_paths(std::string_view cache, std::string_view name);

/// The system that a loader runs in: this machine, or a container of some image.
struct LoaderSystem {
  std::string root;  ///< The system's own folders and cached paths lie below this one.
  std::string processor{kProcessor};
  std::string library_path;      ///< LD_LIBRARY_PATH
  std::string preload;           ///< LD_PRELOAD, then /etc/ld.so.preload
  std::string cache;             ///< The bytes of /etc/ld.so.cache
  std::optional<Hwcaps> hwcaps;  ///< Unset for this machine's, which are read when first needed.
  std::function<bool(const std::string& path)> exists;
  std::optional<std::string> musl_path;  ///< The text of /etc/ld-musl-PROCESSOR.path
};

/// With this process's environment.
LoaderSystem this_system(const std::string& root = "");

/// The parts of the search that do not depend on the file that asks. For one thread at a time.
class SystemSearch {
 public:
  explicit SystemSearch(const std::string& root = "") : SystemSearch(this_system(root)) {}
  explicit SystemSearch(LoaderSystem system) : system_(std::move(system)) {}

  /// The existing files named `name`, in the loader's order. `origin` is the program's folder.
  std::vector<Candidate> candidates(const std::string& name,
                                    const std::vector<std::string>& rpath = {},
                                    const std::vector<std::string>& runpath = {},
                                    const std::string& origin = ".") const;

  /// The same for musl's loader, to which an RPATH and a RUNPATH are alike.
  std::vector<Candidate> musl_candidates(const std::string& name,
                                         const std::vector<std::string>& rpath) const;

  /// The folders of an RPATH, RUNPATH or LD_LIBRARY_PATH, with `$ORIGIN` and its like filled in.
  std::vector<std::string> expand(std::string_view list, const std::string& origin) const;

  /// The names or paths that are loaded before anything that a program needs.
  std::vector<std::string> preloads() const;
  bool exists(const std::string& path) const { return system_.exists(path); }
  /// Whether the path lies within the folders that `-z nodefaultlib` switches off.
  bool is_system_path(const std::string& path) const;

 private:
  const Hwcaps& hwcaps() const;
  std::vector<std::string> system_folders() const;
  /// The tuned subfolders of `folder` that exist, then itself.
  const std::vector<std::string>& places_in(const std::string& folder) const;
  std::vector<std::string> from_cache(const std::string& name) const;

  mutable LoaderSystem system_;
  mutable std::map<std::string, std::vector<std::string>> places_;
};

}  // namespace cuprobe
