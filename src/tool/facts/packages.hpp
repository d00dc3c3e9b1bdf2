// Packages as their metadata describes them, and the environments that they are installed in.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/package.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/location.hpp"
#include "tool/base/requirement.hpp"
#include "tool/base/version.hpp"

namespace cuprobe {

/// The tool through which an environment's Python packages have to be changed.
enum class Installer {
  none,  ///< We know of no way, as for an environment within an image.
  pip,
  ensurepip,  ///< pip, which has to be put there first.
  uv_pip,
  uv_project,  ///< Its next sync undoes whatever is not in its lock file.
  pixi,        ///< The same.
  poetry,      ///< These three have lock files too, and we give no command for them.
  pdm,
  pipenv,
  system,  ///< The Python is marked as externally managed.
};

/// What one Python imports: a virtual or conda environment with all that it sees, or a folder of
/// installed packages.
struct PythonEnvironment {
  Location folder;       ///< With its links resolved.
  std::string python{};  ///< Empty where it has none of its own, or is not on this machine's disk.
  Version python_version{};
  bool is_windows = false;
  Installer installer = Installer::none;
  std::string conda{};  ///< "conda", "mamba" or "micromamba". Empty unless one of them made it.
  std::string project_folder{};                  ///< Of uv's or pixi's project.
  std::set<std::string> project_requirements{};  ///< The packages that the project itself names.
  /// It imports from a folder that is in no input, as within an image.
  bool sees_unread_packages = false;
};

/// One of the shared libraries that a package lists.
struct ListedLibrary {
  Location location;
  std::string path;  ///< Within the package.
};

/// A package, with what its metadata says.
struct Distribution : Package {
  Location root;
  std::string real_root;  ///< The same with its links resolved, for a command. It ends in a slash.
  std::string normal_name;
  std::vector<Requirement> requirements;
  std::vector<ListedLibrary> libraries;
  std::optional<CudaVersion> cuda;  ///< What it says that it was built for, as PyTorch does.
  std::optional<int> cudnn_major;
  bool was_requested = false;  ///< The user named it to the installer, which left a mark.
  bool is_editable = false;    ///< Its files lie in its owner's project.
  /// A conda package carries it, so its RECORD tells of the build and not of what was installed.
  bool is_carried = false;

  const PythonEnvironment* environment = nullptr;  ///< Null for a package by itself, packed or not.
  bool has_unread_library = false;
  std::vector<ListedLibrary> absent_libraries;

  /// "torch 2.7.1".
  std::string title() const { return version.empty() ? name : cat(name, ' ', version); }
  Version release() const { return Version::of(version); }
  /// Its requirement on that package, unless only an extra has one. Otherwise null.
  const Requirement* requirement_on(std::string_view other) const {
    return find_first(requirements, [&](const Requirement& each) {
      return each.name == other && each.for_extra.empty();
    });
  }
  /// Whether its user can change how it is built.
  bool is_users_own() const { return !installed || is_editable; }
};

/// Who lists a file as their own.
struct Ownership {
  const Distribution* owner = nullptr;  ///< The one that wrote it, as far as its size shows.
  std::string path_in_package{};
  std::vector<const Distribution*> claimants{};
  std::vector<const Distribution*> overwritten{};  ///< Those that list it with another size.
};

}  // namespace cuprobe
