// The metadata files by which a package says what it is and what it owns.
#pragma once

#include "tool/inventory/location.hpp"

namespace cuprobe {

/// One metadata file.
struct Manifest {
  enum class Kind {
    python_record,    ///< `NAME.dist-info/RECORD`
    python_metadata,  ///< `NAME.dist-info/METADATA`
    conda_record,     ///< `conda-meta/NAME.json`
    conda_index,      ///< `info/index.json`
    debian_control,   ///< `control`, within `control.tar`
    torch_version,    ///< `torch/version.py`
    direct_url,       ///< `NAME.dist-info/direct_url.json`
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
  std::vector<File> files;                    ///< Less the sources and texts, which hold no code.
  std::vector<std::string> requirements;      ///< Each `Requires-Dist`.
  std::optional<CudaVersion> cuda;            ///< What PyTorch was built for.
  std::optional<std::string> project_folder;  ///< Of an editable install.
  std::optional<std::string> damage;
};

/// Which metadata a file is, by its whole path. Empty for other files.
std::optional<Manifest::Kind> manifest_kind(const Location& location);

/// Leaves Manifest::location empty. Gives nothing for another program's file of the same name.
std::optional<Manifest> read_manifest(Manifest::Kind kind, const StreamReader& read);
/// Empty also for a file that is no metadata.
std::optional<Manifest> read_manifest_file(const std::string& path);

/// The metadata of the installations that `paths` lie within, such as a `site-packages` above them.
std::vector<Manifest> manifests_above(const std::vector<std::string>& paths);

}  // namespace cuprobe
