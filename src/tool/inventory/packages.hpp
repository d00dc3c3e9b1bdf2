// The packages that some metadata describes, and which of them a file belongs to.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tool/base/location.hpp"
#include "tool/facts/packages.hpp"
#include "tool/inventory/import_path.hpp"
#include "tool/inventory/manifest.hpp"

namespace cuprobe {

/// One spelling for each folder, however it was reached. What lies in an archive stays as it is.
class RealFolders {
 public:
  const Location& of(const Location& folder);
  /// Its own name stays, even where that is a link.
  Location of_file(const Location& file) { return of(file.folder()) + file.name(); }

 private:
  std::map<Location, Location> known_;
};

class PackageIndex {
 public:
  /// Metadata that was reached twice still gives one package.
  explicit PackageIndex(const std::vector<Manifest>& manifests);

  /// With or without device code. They stay in place when this is moved from.
  std::deque<Distribution> packages;

  /// Gives the folders that a package's `.pth` file adds to that package.
  void add_editable_folders(const ImportPath& python);

  Ownership ownership_of(const Location& file, std::optional<std::uint64_t> size_bytes = {});

 private:
  struct Claim {
    Distribution* package;
    std::string path;  ///< Within the package.
    std::optional<std::uint64_t> size_bytes{};
  };
  using Claims = std::multimap<Location, Claim>;

  Distribution& package_of(const Manifest& manifest);
  void add(const Manifest& manifest);
  void mark_carried(const std::vector<Manifest>& manifests);
  void add_build_info(const Manifest& manifest);
  void claim_top_folders(const std::vector<Manifest>& manifests);
  std::vector<Claim> listed_claims_on(const Location& file);
  std::vector<Claim> claims_on(const Location& file);
  /// Whether any file that it shares with another package has another size than it lists.
  bool was_written_over(const Distribution* package);

  RealFolders real_;
  std::map<Location, Distribution*> by_metadata_;
  std::set<const Distribution*> with_list_;
  Claims claims_;
  std::optional<std::set<const Distribution*>> written_over_;
  std::optional<Claims> claims_by_real_folder_;
  /// Folders, and modules without their ending, of which a package owns all.
  std::map<Location, Claim> whole_folders_;
  /// The wheels, and the conda and Debian packages, each of which holds nothing else.
  std::map<Location, std::vector<Distribution*>> whole_archives_;
};

}  // namespace cuprobe
