// The packages that some metadata describes, and which of them a file belongs to.
#pragma once

#include <deque>

#include <cuprobe/package.hpp>

#include "tool/inventory/manifest.hpp"

namespace cuprobe {

/// A virtual or conda environment, or a folder of installed packages.
struct Prefix {
  Location folder;
  std::string python;  ///< Empty where it has none of its own, or is not on this machine's disk.
  bool is_uvs = false;
  std::string conda = "conda";  ///< Or the program that made it in its place.
  bool is_windows = false;
  bool sees_other_packages = false;
};

/// As PyPI compares names: "nvidia-nccl-cu12" for "nvidia_nccl_cu12".
std::string normal_name(std::string_view name);

/// One `Requires-Dist`.
struct Requirement {
  std::string name;    ///< As normal_name() gives it.
  std::string extras;  ///< What it asks of that package: "cublas,cudart".
  std::string pin;     ///< The version after `==`. Empty for any other constraint.
  std::string extra;   ///< The extra of its own package that brings it in. Empty where none must.
  bool has_other_condition = false;
};

/// A package, with what its metadata says.
struct Distribution : Package {
  Location root;
  std::string normal_name;
  std::vector<Requirement> requirements;
  std::vector<Location> libraries;            ///< The shared ones that it lists.
  std::optional<CudaVersion> cuda;            ///< What PyTorch says that it was built for.
  std::optional<std::string> project_folder;  ///< Of an editable install.

  // survey_of() adds these.
  const Prefix* prefix = nullptr;  ///< Null for a package by itself, packed or not.
  bool has_unread_library = false;
  std::vector<Location> absent_libraries;

  /// "torch 2.7.1".
  std::string title() const { return version.empty() ? name : cat(name, ' ', version); }
  /// Whether it requires that package, without any extra.
  bool needs(std::string_view other) const {
    return any(requirements,
               [&](const Requirement& each) { return each.name == other && each.extra.empty(); });
  }
  /// Of the first numbers of its version: 2 and 7.
  MajorMinor<Distribution> release() const;
};

/// Who lists a file as their own.
struct Ownership {
  const Distribution* owner = nullptr;  ///< The one that wrote it, as far as its size shows.
  std::vector<const Distribution*> claimants;
  std::vector<const Distribution*> overwritten;  ///< Those that list it with another size.
};

class PackageIndex {
 public:
  /// Metadata that was reached twice still gives one package.
  explicit PackageIndex(const std::vector<Manifest>& manifests);

  /// With or without device code. They stay in place when this is moved from.
  std::deque<Distribution> packages;

  Ownership ownership_of(const Location& file, std::optional<std::uint64_t> size_bytes = {}) const;

 private:
  struct Claim {
    const Distribution* package;
    std::optional<std::uint64_t> size_bytes;
  };

  void add(const Manifest& manifest);
  std::vector<Claim> claims_on(const Location& file) const;

  std::map<Location, Distribution*> by_metadata_;
  std::multimap<Location, Claim> claims_;
  /// The wheels, and the conda and Debian packages, each of which holds nothing else.
  std::map<Location, std::vector<Distribution*>> whole_places_;
};

/// One spelling for a folder, however it was reached. What lies in an archive stays as it is.
Location canonical_folder(const Location& folder);

/// A file's path as its package lists it: "torch/lib/libtorch_cuda.so".
std::string path_within(const Package& package, const std::string& path);

// The Python at a prefix.

Prefix describe_prefix(const Location& folder);

/// What the `.pth` files and the editable installs in a folder of packages add.
std::vector<std::string> added_folders(const std::string& packages);

/// The names of the files where this system's loader looks, whoever asks.
std::vector<std::string> libraries_of_this_system();

}  // namespace cuprobe
