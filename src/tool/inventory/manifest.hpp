// The metadata files by which a package says what it is and what it owns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/inspect.hpp>
#include <cuprobe/version.hpp>

#include "tool/base/location.hpp"

namespace cuprobe {

/// One metadata file.
struct Manifest {
  enum class Kind {
    python_record,     ///< `NAME.dist-info/RECORD`
    python_metadata,   ///< `NAME.dist-info/METADATA`, or `NAME.egg-info/PKG-INFO`
    top_level,         ///< `top_level.txt` there: the folders of a package that has no RECORD
    egg_requirements,  ///< `NAME.egg-info/requires.txt`
    requested,         ///< `NAME.dist-info/REQUESTED`: the user named it to the installer
    conda_record,      ///< `conda-meta/NAME.json`
    conda_index,       ///< `info/index.json`
    debian_control,    ///< `control`, within `control.tar`
    build_info,        ///< `torch/version.py` and its like
    direct_url,        ///< `NAME.dist-info/direct_url.json`
  };
  struct File {
    std::string path;  ///< As written, so relative to the package's root.
    std::optional<std::uint64_t> size_bytes;
  };

  Kind kind = Kind::python_record;
  Location location;
  bool in_zip = false;
  std::string name;  ///< Empty where this file does not give it.
  std::string version;
  std::vector<File> files;                ///< Less the sources and texts, which hold no code.
  std::vector<std::string> requirements;  ///< Each `Requires-Dist`.
  std::optional<CudaVersion> cuda;        ///< What the package says that it was built for.
  std::optional<int> cudnn_major;
  bool is_editable = false;
  bool was_requested = false;
  std::optional<std::string> damage;
};

/// Which metadata a file is, by its whole path. Empty for other files.
std::optional<Manifest::Kind> manifest_kind(const Location& location);

/// For Kind::build_info, the top folder of the package that it describes.
Location folder_described_by(const Location& build_info);

/// Leaves Manifest::location empty. Gives nothing for another program's file of the same name.
std::optional<Manifest> read_manifest(Manifest::Kind kind, const StreamReader& read);
/// Empty also for a file that is no metadata.
std::optional<Manifest> read_manifest_file(const std::string& path);

/// The metadata of the installations that `paths` lie within, such as a `site-packages` above them.
std::vector<Manifest> manifests_above(const std::vector<std::string>& paths);

}  // namespace cuprobe
