#include "tool/inventory/packages.hpp"

#include "tool/inventory/names.hpp"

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
  return folder.top() + normal_path(cat(folder.path(), path));
}

/// For metadata that is damaged: "torch-2.7.1.dist-info" and "libtorch-2.7.1-cuda126.json".
void name_after(std::string_view file, Package& package) {
  file = file.substr(0, file.rfind('.'));
  if (package.kind == PackageKind::conda) file = file.substr(0, file.rfind('-'));
  const std::size_t dash = file.rfind('-');
  package.name = file.substr(0, dash);
  if (dash != std::string_view::npos) package.version = file.substr(dash + 1);
}

/// `nvidia-cudnn-cu12 (==9.1.0.70) ; platform_system == "Linux" and extra == 'and-cuda'`
Requirement parse_requirement(std::string text) {
  const auto is_noise = [](char c) { return contains(" \t()\"'", {&c, 1}); };
  text.erase(std::remove_if(text.begin(), text.end(), is_noise), text.end());
  const std::string_view condition = clip(text, {text.find(';'), text.size()});
  std::string_view rest = std::string_view(text).substr(0, text.find(';'));
  Requirement requirement;
  requirement.name = normal_name(rest.substr(0, rest.find_first_of("[=<>!~@")));
  rest.remove_prefix(requirement.name.size());
  if (consume(rest, "[")) {
    requirement.extras = rest.substr(0, rest.find(']'));
    rest = clip(rest, {requirement.extras.size() + 1, rest.size()});
  }
  if (consume(rest, "==") && !contains(rest, ",")) requirement.pin = rest;
  const std::size_t extra = condition.find("extra==");
  if (extra != std::string_view::npos) requirement.extra = normal_name(condition.substr(extra + 7));
  requirement.has_other_condition = !condition.empty() && extra != 1;
  return requirement;
}

}  // namespace

std::string normal_name(std::string_view name) {
  std::string normal = lower(name);
  std::replace_if(
      normal.begin(), normal.end(), [](char c) { return c == '_' || c == '.'; }, '-');
  return normal;
}

MajorMinor<Distribution> Distribution::release() const {
  std::string_view text = version;
  return consume_version<MajorMinor<Distribution>>(text).value_or(MajorMinor<Distribution>{});
}

PackageIndex::PackageIndex(const std::vector<Manifest>& manifests) {
  for (const Manifest& manifest : manifests) {
    if (manifest.kind != ManifestKind::torch_version) add(manifest);
  }
  for (const auto& [root, within] : whole_places_) {
    if (within.size() == 1) within[0]->installed = !root.is_top();
  }
  for (const Manifest& manifest : manifests) {
    if (!manifest.cuda) continue;
    const Location torch = canonical_folder(manifest.location.folder());
    const auto lies_in_torch = [&](const Location& library) { return library.lies_in(torch); };
    for (Distribution& package : packages) {
      if (any(package.libraries, lies_in_torch)) package.cuda = manifest.cuda;
    }
  }
}

void PackageIndex::add(const Manifest& manifest) {
  const Location root = package_root(manifest);
  const Location place = canonical_folder(root);
  // The files of a .dist-info share its name, and a conda record has its own.
  const Location own =
      manifest.kind == ManifestKind::conda_record ? manifest.location : manifest.location.folder();
  Distribution*& known = by_metadata_[place + own.name()];
  if (known == nullptr) {
    known = &packages.emplace_back();
    const bool is_conda =
        manifest.kind == ManifestKind::conda_record || manifest.kind == ManifestKind::conda_index;
    known->kind = is_conda ? PackageKind::conda : PackageKind::python;
    if (manifest.kind == ManifestKind::debian_control) known->kind = PackageKind::debian;
    known->root = root;
    known->location = root.text();
    name_after(own.name(), *known);
    // A tar or a plain zip with one package in it may hold other files too, as a folder may.
    const bool is_wheel = known->kind == PackageKind::python && root.is_top() && manifest.in_zip &&
                          !ends_with(lower(root.name()), ".zip");
    if (is_wheel || manifest.kind == ManifestKind::conda_index ||
        manifest.kind == ManifestKind::debian_control) {
      whole_places_[root].push_back(known);
    }
  }
  Distribution& package = *known;
  if (!manifest.name.empty()) {
    package.name = manifest.name;
    package.version = manifest.version;
  }
  package.normal_name = normal_name(package.name);
  if (manifest.project_folder) package.project_folder = manifest.project_folder;
  if (!manifest.requirements.empty()) package.requirements.clear();
  for (const std::string& text : manifest.requirements)
    package.requirements.push_back(parse_requirement(text));
  if (!manifest.files.empty()) package.libraries.clear();
  for (const Manifest::File& file : manifest.files) {
    const Location location = file_in(place, with_slashes(file.path));
    claims_.emplace(location, Claim{&package, file.size_bytes});
    if (is_library_name(file.path)) package.libraries.push_back(location);
  }
}

std::vector<PackageIndex::Claim> PackageIndex::claims_on(const Location& file) const {
  // A conda or Debian package goes before the Python distribution that it carries.
  for (Location folder = file.folder(); !whole_places_.empty(); folder = folder.folder()) {
    const auto whole = whole_places_.find(folder);
    if (whole != whole_places_.end() && whole->second.size() == 1) return {{whole->second[0], {}}};
    if (folder.empty()) break;
  }
  std::vector<Claim> found;
  if (claims_.empty()) return found;
  auto [first, last] = claims_.equal_range(file_in(canonical_folder(file.folder()), file.name()));
  if (first == last && !file.is_packed()) {
    std::tie(first, last) = claims_.equal_range(Location(real_path(file.text()).value_or("")));
  }
  for (; first != last; ++first) {
    const Claim& claim = first->second;
    if (find_with(found, &Claim::package, claim.package) == nullptr) found.push_back(claim);
  }
  return found;
}

Ownership PackageIndex::ownership_of(const Location& file,
                                     std::optional<std::uint64_t> size_bytes) const {
  const std::vector<Claim> claims = claims_on(file);
  if (claims.size() > 1 && !size_bytes && !file.is_packed()) {
    if (const auto status = file_status(file.text())) size_bytes = status->size;
  }
  Ownership ownership;
  for (const Claim& claim : claims) {
    ownership.claimants.push_back(claim.package);
    if (size_bytes && claim.size_bytes && claim.size_bytes != size_bytes)
      ownership.overwritten.push_back(claim.package);
  }
  const auto rank = [&](const Distribution* package) {
    return std::pair(includes(ownership.overwritten, package), package->kind != PackageKind::conda);
  };
  for (const Distribution* package : ownership.claimants) {
    if (ownership.owner == nullptr || rank(package) < rank(ownership.owner))
      ownership.owner = package;
  }
  return ownership;
}

Location canonical_folder(const Location& folder) {
  const auto real = folder.is_packed() ? std::nullopt : real_path(folder.text() + '.');
  return real ? Location(ends_with(*real, "/") ? *real : *real + '/') : folder;
}

std::string path_within(const Package& package, const std::string& path) {
  std::string_view rest = path;
  if (!consume(rest, package.location)) {
    const std::string real = real_path(path).value_or(path);
    rest = real;
    consume(rest, canonical_folder(Location(package.location)).text());
    return std::string(rest);
  }
  // Without the tar that a .conda or a .deb wraps its files in.
  if (package.kind != PackageKind::python && !package.installed)
    rest.remove_prefix(rest.find('!') + 1);
  return std::string(rest);
}

const char* to_string(PackageKind kind) { return name_of(kind, "python", "conda", "debian"); }

}  // namespace cuprobe
