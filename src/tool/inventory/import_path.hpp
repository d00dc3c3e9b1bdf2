// The folders that one Python imports from, found without running it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tool/base/version.hpp"

namespace cuprobe {

/// One entry of `sys.path`, or one package that an editable install maps.
struct ImportFolder {
  enum class Kind {
    packages,  ///< Installed packages, all of which count.
    project,   ///< Somebody's sources, of which only the modules and packages count.
    package,   ///< One package or module within those.
  };
  std::string path;
  Kind kind = Kind::packages;
  std::string added_by{};  ///< The `.pth` file, where one did.
};

struct ImportPath {
  std::string prefix;       ///< As it was reached. For a bare folder of packages, that folder.
  std::string real_prefix;  ///< With its links resolved, and a last slash.
  Version python;
  std::vector<ImportFolder> folders{};  ///< In Python's order.
  /// What Python never imports: what an earlier folder hides, the packages of other Pythons, and
  /// conda's downloads and other environments.
  std::set<std::string> hidden{};
};

/// For the prefix of a virtual or conda environment.
ImportPath import_path_of_prefix(const std::string& prefix);
/// For `site-packages` or its like. Without a Python above it, only its own `.pth` files count.
ImportPath import_path_of_packages(const std::string& folder);

/// The value of a key in a prefix's `pyvenv.cfg`.
std::optional<std::string> venv_setting(const std::string& prefix, std::string_view key);

/// A prefix's own `site-packages` and `dist-packages`, for any version of Python.
std::vector<std::string> package_folders(const std::string& prefix);

/// Unknown where neither `pyvenv.cfg` nor the name of a folder gives it.
Version python_version_at(const std::string& prefix);

/// "venv" for "venv/lib/python3.12/site-packages". Empty for a folder that is not named so.
std::optional<std::string> prefix_of_packages(const std::string& folder);

}  // namespace cuprobe
