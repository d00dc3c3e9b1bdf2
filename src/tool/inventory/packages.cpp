// Indexes the files that each package claims.
#include "tool/inventory/packages.hpp"

#include <string_view>
#include <tuple>

#include <cuprobe/package.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "tool/base/names.hpp"
#include "tool/base/requirement.hpp"
#include "tool/unpack/formats.hpp"

namespace cuprobe {
namespace {

using ManifestKind = Manifest::Kind;

/// Where the paths of a manifest's package start.
Location package_root(const Manifest& manifest) {
  Location root = manifest.location.folder().folder();
  // A .conda file keeps its metadata and its files in two tars, side by side.
  const bool is_conda_file = manifest.kind == ManifestKind::conda_index &&
                             starts_with(root.name(), "info-") && root.folder().is_top();
  return is_conda_file ? root.folder() : root;
}

/// ".." cannot climb out of an archive.
Location file_in(const Location& folder, std::string_view path) {
  if (!folder.is_packed() && is_absolute(path)) return Location(normal_path(path));
  return contains(path, "./") ? folder.top() + normal_path(cat(folder.path(), path))
                              : folder + path;
}

/// For metadata that is damaged: "torch-2.7.1.dist-info" and "libtorch-2.7.1-cuda126.json".
void name_after(std::string_view file, Package& package) {
  file = file.substr(0, file.rfind('.'));
  if (package.kind == PackageKind::conda) file = file.substr(0, file.rfind('-'));
  file = file.substr(0, file.rfind("-py3."));
  const std::size_t dash = file.rfind('-');
  package.name = file.substr(0, dash);
  if (dash != std::string_view::npos) package.version = file.substr(dash + 1);
}

PackageKind kind_of(const Manifest& manifest) {
  if (manifest.kind == ManifestKind::debian_control) return PackageKind::debian;
  const bool is_conda =
      manifest.kind == ManifestKind::conda_record || manifest.kind == ManifestKind::conda_index;
  return is_conda ? PackageKind::conda : PackageKind::python;
}

/// A tar or a plain zip with one package in it may hold other files too, as a folder may.
bool fills_its_archive(const Manifest& manifest, const Location& root) {
  const bool is_wheel = kind_of(manifest) == PackageKind::python && root.is_top() &&
                        manifest.in_zip &&
                        ends_with(manifest.location.folder().name(), ".dist-info") &&
                        !ends_with(lower(root.name()), ".zip");
  return is_wheel || manifest.kind == ManifestKind::conda_index ||
         manifest.kind == ManifestKind::debian_control;
}

}  // namespace

const Location& RealFolders::of(const Location& folder) {
  const auto [known, is_new] = known_.try_emplace(folder, folder);
  const auto real = is_new && !folder.is_packed() ? real_path(folder.text() + '.') : std::nullopt;
  if (real) known->second = Location(ends_with(*real, "/") ? *real : *real + '/');
  return known->second;
}

PackageIndex::PackageIndex(const std::vector<Manifest>& manifests) {
  for (const Manifest& manifest : manifests) {
    if (manifest.kind != ManifestKind::build_info) add(manifest);
  }
  for (const auto& [root, within] : whole_archives_) {
    if (within.size() == 1) within[0]->installed = !root.is_top();
  }
  claim_top_folders(manifests);
  mark_carried(manifests);
  for (const Manifest& manifest : manifests) {
    if (manifest.cuda) add_build_info(manifest);
  }
}

Distribution& PackageIndex::package_of(const Manifest& manifest) {
  const Location root = package_root(manifest);
  // The files of a .dist-info share its name, and a conda record has its own.
  const Location own =
      manifest.kind == ManifestKind::conda_record ? manifest.location : manifest.location.folder();
  Distribution*& known = by_metadata_[real_.of(root) + own.name()];
  if (known != nullptr) return *known;
  Distribution& package = *(known = &packages.emplace_back());
  package.kind = kind_of(manifest);
  package.root = root;
  package.location = root.text();
  package.real_root = root.is_packed() ? root.loader_path() : real_.of(root).text();
  name_after(own.name(), package);
  if (fills_its_archive(manifest, root)) whole_archives_[root].push_back(&package);
  return package;
}

void PackageIndex::add(const Manifest& manifest) {
  Distribution& package = package_of(manifest);
  if (!manifest.name.empty()) {
    package.name = manifest.name;
    package.version = manifest.version;
  }
  package.normal_name = normal_name(package.name);
  package.is_editable |= manifest.is_editable;
  package.was_requested |= manifest.was_requested;
  if (!manifest.requirements.empty()) package.requirements.clear();
  for (const std::string& text : manifest.requirements) {
    package.requirements.push_back(parse_requirement(text));
  }
  const bool is_list =
      manifest.kind == ManifestKind::python_record || manifest.kind == ManifestKind::conda_record;
  if (!is_list || !with_list_.insert(&package).second) return;
  for (const Manifest::File& file : manifest.files) {
    const std::string path = with_slashes(file.path);
    const Location location = file_in(package.root, path);
    claims_.emplace(location, Claim{&package, path, file.size_bytes});
    if (is_library_name(path)) package.libraries.push_back({location, path});
  }
}

/// `setup.py install` and the packages of Linux distributions leave no RECORD.
void PackageIndex::claim_top_folders(const std::vector<Manifest>& manifests) {
  std::set<const Distribution*> done = with_list_;
  const auto claim = [&](Distribution& package, const std::string& name) {
    if (!name.empty() && !contains(name, ".")) {
      whole_folders_.try_emplace(package.root + name, Claim{&package, name});
    }
  };

  for (const Manifest& manifest : manifests) {
    if (manifest.kind != ManifestKind::top_level || !done.insert(&package_of(manifest)).second) {
      continue;
    }
    for (const Manifest::File& folder : manifest.files) claim(package_of(manifest), folder.path);
  }
  for (Distribution& package : packages) {
    if (package.kind == PackageKind::python && done.count(&package) == 0) {
      claim(package, join(split(package.normal_name, '-'), "_"));
    }
  }
}

/// conda's recipes run pip, which marks every package as requested, and may then move its files.
void PackageIndex::mark_carried(const std::vector<Manifest>& manifests) {
  for (const Manifest& manifest : manifests) {
    if (manifest.kind != ManifestKind::python_metadata) continue;
    for (auto [claim, end] = claims_.equal_range(manifest.location); claim != end; ++claim) {
      if (claim->second.package->kind != PackageKind::conda) continue;
      Distribution& package = package_of(manifest);
      package.is_carried = true;
      package.was_requested = false;
    }
  }
}

void PackageIndex::add_build_info(const Manifest& manifest) {
  const Location folder = folder_described_by(manifest.location);
  const Location& real = real_.of(folder);
  const auto lies_there = [&](const ListedLibrary& library) {
    return real_.of(library.location.folder()).lies_in(real);
  };
  for (Distribution& package : packages) {
    const bool is_named_so =
        package.normal_name == folder.name() && real_.of(package.root) == real_.of(folder.folder());
    const auto is_within = [&](const ListedLibrary& library) {
      return contains(library.path, folder.name()) && lies_there(library);
    };
    if (!is_named_so && !any(package.libraries, is_within)) continue;
    package.cuda = manifest.cuda;
    package.cudnn_major = manifest.cudnn_major;
  }
}

void PackageIndex::add_editable_folders(const ImportPath& python) {
  for (const ImportFolder& folder : python.folders) {
    if (folder.kind == ImportFolder::Kind::packages) continue;
    // `setup.py develop` leaves the metadata among the sources.
    for (Distribution& package : packages) {
      package.is_editable |= package.root == Location(folder.path + '/');
    }
    const std::vector<Claim> owners = folder.added_by.empty()
                                          ? std::vector<Claim>()
                                          : listed_claims_on(Location(folder.added_by));
    if (owners.empty()) continue;
    owners[0].package->is_editable = true;
    const std::string name =
        folder.kind == ImportFolder::Kind::package ? std::string(file_name(folder.path)) : "";
    const std::size_t ending = is_library_name(name) ? name.size() - name.find('.') : 0;
    whole_folders_.try_emplace(Location(folder.path.substr(0, folder.path.size() - ending)),
                               Claim{owners[0].package, name.substr(0, name.size() - ending)});
  }
}

/// A file goes by the path that its package lists, unless a link to a folder led to it first.
std::vector<PackageIndex::Claim> PackageIndex::listed_claims_on(const Location& file) {
  auto range = claims_.equal_range(file);
  if (range.first == range.second && !file.is_packed() && !claims_.empty()) {
    if (!claims_by_real_folder_) {
      claims_by_real_folder_.emplace();
      for (const auto& [location, claim] : claims_) {
        if (purpose_of_name(claim.path) == Purpose::software || !contains(location.name(), ".") ||
            ends_with(claim.path, ".pth")) {
          claims_by_real_folder_->emplace(real_.of_file(location), claim);
        }
      }
    }
    range = claims_by_real_folder_->equal_range(real_.of_file(file));
    if (range.first == range.second) {
      range = claims_by_real_folder_->equal_range(Location(real_path(file.text()).value_or("")));
    }
  }
  std::vector<Claim> found;
  for (auto entry = range.first; entry != range.second; ++entry) {
    if (find_with(found, &Claim::package, entry->second.package) == nullptr) {
      found.push_back(entry->second);
    }
  }
  return found;
}

std::vector<PackageIndex::Claim> PackageIndex::claims_on(const Location& file) {
  // A conda or Debian package goes before the Python distribution that it carries.
  for (Location folder = file.folder(); !whole_archives_.empty(); folder = folder.folder()) {
    const auto whole = whole_archives_.find(folder);
    if (whole != whole_archives_.end() && whole->second.size() == 1) {
      // A .conda or a .deb wraps its files in one more tar, which is no part of their paths.
      const bool is_wrapped =
          whole->second[0]->kind != PackageKind::python && file.top() != folder.top();
      return {{whole->second[0], is_wrapped ? std::string(file.path()) : file.below(folder)}};
    }
    if (folder.empty()) break;
  }
  std::vector<Claim> found = listed_claims_on(file);
  for (Location inner = file; found.empty() && !whole_folders_.empty() && !inner.path().empty();
       inner = inner.folder()) {
    const Location stem =
        inner.folder() +
        (inner == file ? inner.name().substr(0, inner.name().find('.')) : inner.name());
    const auto whole = whole_folders_.find(stem);
    if (whole == whole_folders_.end()) continue;
    const std::string rest = file.below(stem);
    found.push_back({whole->second.package,
                     whole->second.path.empty() ? rest.substr(1) : whole->second.path + rest});
  }
  return found;
}

bool PackageIndex::was_written_over(const Distribution* package) {
  if (!written_over_) {
    written_over_.emplace();
    for (const auto& [file, claim] : claims_) {
      if (file.is_packed() || !claim.size_bytes || claims_.count(file) < 2) continue;
      const auto status = file_status(file.text());
      if (status && status->size != claim.size_bytes) written_over_->insert(claim.package);
    }
  }
  return written_over_->count(package) > 0;
}

Ownership PackageIndex::ownership_of(const Location& file,
                                     std::optional<std::uint64_t> size_bytes) {
  const std::vector<Claim> claims = claims_on(file);
  if (claims.size() > 1 && !size_bytes && !file.is_packed()) {
    if (const auto status = file_status(file.text())) size_bytes = status->size;
  }
  Ownership ownership;
  for (const Claim& claim : claims) {
    ownership.claimants.push_back(claim.package);
    if (size_bytes && claim.size_bytes && claim.size_bytes != size_bytes) {
      ownership.overwritten.push_back(claim.package);
    }
  }
  // cuDNN's front library has one size for CUDA 12 and 13, so only its neighbours show who wrote
  // it.
  const auto rank = [&](const Distribution* package) {
    return std::tuple(includes(ownership.overwritten, package), package->kind != PackageKind::conda,
                      was_written_over(package), package->normal_name);
  };
  for (const Claim& claim : claims) {
    if (ownership.owner != nullptr && rank(ownership.owner) <= rank(claim.package)) continue;
    ownership.owner = claim.package;
    ownership.path_in_package = claim.path;
  }
  return ownership;
}

const char* to_string(PackageKind kind) { return name_of(kind, "python", "conda", "debian"); }

}  // namespace cuprobe
