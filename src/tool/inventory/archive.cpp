// Keeps the members of an archive, and stacks the layers of an image.
#include "tool/inventory/archive.hpp"

#include <algorithm>
#include <set>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/base/names.hpp"
#include "tool/facts/inputs.hpp"

namespace cuprobe {
namespace {

using Files = FileTree<std::shared_ptr<FileContents>>;

// In a layer, ".wh.NAME" deletes NAME, and the second empties its folder.
constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

/// Its folder is followed through links, and its own name is not.
std::string place_in(const Files& files, std::string_view path) {
  const std::string_view name = file_name(path);
  return Files::child_of(files.resolve(path.substr(0, path.size() - name.size())), name);
}

/// Calls `visit` with the path of each member that an entry stands for.
template <class Visit>
void for_each_path(const Listing::Entry& entry, Visit visit) {
  if (entry.type != Member::Type::other) return visit(entry.path);
  for (const std::string_view name : split(entry.plain_names, '/')) {
    if (!name.empty()) visit(cat(entry.path, name));
  }
}

/// These delete only what lower layers hold, wherever they stand in their own.
void apply_whiteouts(const Listing& layer, Files& files) {
  const auto apply = [&](const std::string& path) {
    std::string_view name = file_name(path);
    const bool is_opaque = name == kOpaque;
    if (!consume(name, kWhiteout) || name.empty()) return;
    const std::string folder = files.resolve(folder_of(path));
    const std::string gone = is_opaque ? folder : Files::child_of(folder, name);
    if (!is_opaque) files.nodes.erase(gone);
    files.erase_below(gone);
  };
  for (const Listing::Entry& entry : layer.entries) {
    // A folder replaces a link, so what is deleted within it is not deleted through the link.
    if (entry.type == Member::Type::folder) files.nodes.erase(place_in(files, entry.path));
    for_each_path(entry, apply);
  }
}

/// A later member replaces one of the same name. A layer also reaches through the links below it.
void add_members(const Listing& listing, bool is_layer, Files& files) {
  const auto placed = [&](const std::string& path) {
    return is_layer ? place_in(files, path) : path;
  };
  for (const Listing::Entry& entry : listing.entries) {
    std::optional<Files::Node> node;
    if (entry.type == Member::Type::file) node = {entry.contents};
    if (entry.type == Member::Type::symbolic_link) node = {nullptr, entry.link_target};
    if (entry.type == Member::Type::hard_link) {
      const auto original = files.nodes.find(placed(member_path(entry.link_target)));
      if (original != files.nodes.end()) node = original->second;
    }
    if (node) node->is_excluded = entry.is_excluded;
    for_each_path(entry, [&](const std::string& written) {
      if (is_layer && starts_with(file_name(written), kWhiteout)) return;
      const std::string path = placed(written);
      files.nodes.erase(path);
      if (is_layer && entry.type != Member::Type::folder && !path.empty()) files.erase_below(path);
      if (node) files.nodes.emplace(path, *node);
    });
  }
}

std::vector<std::string> names_below(const Files& files, const std::string& folder) {
  std::vector<std::string> names;
  auto node = files.nodes.lower_bound(folder);
  for (; node != files.nodes.end() && starts_with(node->first, folder); ++node) {
    names.push_back(node->first.substr(folder.size()));
  }
  return names;
}

/// Removes the parts of every image from `files`.
Inventory take_images(Files& files, const Location& location, const Exclusions& exclusions) {
  std::set<std::string> folders;
  for (const auto& [name, node] : files.nodes) {
    if (is_image_index(file_name(name))) folders.insert(name.substr(0, name.rfind('/') + 1));
  }
  Inventory all;
  for (const std::string& folder : folders) {
    const auto read = [&](const std::string& name) -> std::optional<std::string> {
      const auto file = files.file_at(folder + name);
      if (!file) return std::nullopt;
      return file->document.value_or("");
    };
    const auto list = [&](const std::string& inner) { return names_below(files, folder + inner); };
    const Layout layout = read_layout({read, list});
    if (layout.is_empty()) continue;
    Layers layers;
    for (const std::string& name : layout.layers) layers[name] = files.file_at(folder + name);
    for (const std::string& name : names_below(files, folder)) {
      if (layout.owns(name)) files.nodes.erase(folder + name);
    }
    const auto within = [&](const Location& at) {
      return folder.empty() ? at : at.member(member_path(folder));
    };
    Inventory images = stack_images(layout, std::move(layers), within(location), exclusions);
    images.move_to(within({}));
    all.add(std::move(images));
  }
  // The manifest comes last, so it is what a download loses when its end stays zeros.
  const auto is_stray_layer = [](const auto& node) {
    return node.second.file && node.second.file->listing && is_saved_layer(node.first);
  };
  if (folders.count("") == 0 && any(files.nodes, is_stray_layer)) {
    all.errors.push_back(
        {ErrorCode::damaged, "", "it holds the layers of an image, but its manifest is missing"});
  }
  return all;
}

/// In the order of their paths. A file with several names comes once, and an image in place of its
/// parts.
Inventory inventory_of(Files files, bool is_installed, const Location& location,
                       const Exclusions& exclusions) {
  Inventory all = take_images(files, location, exclusions);
  std::map<const FileContents*, Location> first_names;
  for (auto& [name, node] : files.nodes) {
    const Location inner = Location().member(name);
    if (node.is_excluded) continue;
    if (!node.file) {
      all.links.push_back({inner, node.link_target});
      continue;
    }
    // Only now is its path final, so a glob may match that did not when it was read.
    if (exclusions.drop_file(location.member(name).text(), all)) continue;
    if (const auto [first, is_new] = first_names.emplace(node.file.get(), inner); !is_new) {
      all.links.push_back({inner, "", first->second});
      continue;
    }
    FileContents& contents = *node.file;
    unpack(contents, location.member(name), exclusions);
    demote_errors_in_data(contents, name, is_installed);
    // Another image may share the layer.
    Inventory found =
        node.file.use_count() > 1 ? contents.inventory : std::move(contents.inventory);
    found.move_to(inner);
    all.add(std::move(found));
  }
  return all;
}

/// As much of each image's name and platform as tells it from the others.
std::vector<std::string> labels_of(const std::vector<Layout::Image>& images) {
  std::set<std::string> names;
  std::set<std::string> platforms;
  for (const Layout::Image& image : images) {
    names.insert(image.about.name);
    platforms.insert(image.about.platform());
  }
  std::vector<std::string> labels;
  std::set<std::string> used;
  for (const Layout::Image& image : images) {
    std::vector<std::string> parts;
    if (names.size() > 1) parts.push_back(image.about.name);
    if (platforms.size() > 1) parts.push_back(image.about.platform());
    remove_where(parts, [](const std::string& part) { return part.empty(); });
    std::string label = join(parts, "@");
    std::replace(label.begin(), label.end(), '!', '_');
    while (label.empty() || !used.insert(label).second) label += cat('#', labels.size() + 1);
    labels.push_back(std::move(label));
  }
  return labels;
}

/// Each layer's own damage is told once, however many images share it.
void add_damage(const std::string& name, const FileContents* layer, const Layout& layout,
                Inventory& inventory) {
  const auto report = [&](ErrorCode code, const std::string& what) {
    inventory.errors.push_back({code, "", cat("the image's layer ", name, ' ', what)});
  };
  if (layer == nullptr) {
    return report(ErrorCode::unreadable, "is missing, or is a foreign one that was not saved");
  }
  const auto stated = layout.stated_bytes.find(name);
  if (!layer->inventory.errors.empty()) {
    for (const Error& error : layer->inventory.errors) {
      inventory.errors.push_back({error.code, cat('!', name, error.path), error.cause});
    }
  } else if (!layer->listing && layer->purpose && !layer->inventory.code.empty()) {
    inventory.code.push_back(layer->inventory.code.front());  // It could not be opened.
    inventory.code.back().location.move_to(Location().member(name));
  } else if (!layer->listing) {
    report(ErrorCode::damaged, "is no tar");
  } else if (stated != layout.stated_bytes.end() &&
             layer->size_bytes.value_or(stated->second) < stated->second) {
    // A layer needs no end marker, so only this shows a cut between two members.
    report(ErrorCode::damaged,
           cat("is cut short: it has ", *layer->size_bytes, " of ", stated->second, " bytes"));
  }
}

}  // namespace

// The files of a layer will go by the path of its image, so that is what globs must see.
Members::Members(const Place& archive, Packing packing, const Exclusions& exclusions,
                 FileContents& contents)
    : top_(archive.may_be_layer ? archive.location.top() : archive.location.member()),
      depth_(archive.depth),
      is_zip_(packing == Packing::zip),
      exclusions_(exclusions),
      contents_(contents) {
  contents_.listing = std::make_unique<Listing>();
}

Place Members::place_of(const std::string& name) const {
  const std::string path = member_path(name);
  return {top_ + path, false, false, may_be_layer(path), is_zip_, depth_ + 1};
}

void Members::add_plain(const std::string& path) {
  std::vector<Listing::Entry>& entries = contents_.listing->entries;
  const std::string_view name = file_name(path);
  const std::string_view folder(path.data(), path.size() - name.size());
  const bool continues = !entries.empty() && entries.back().type == Member::Type::other &&
                         entries.back().path == folder;
  if (!continues) entries.emplace_back().path = folder;
  entries.back().plain_names.append(name) += '/';
}

void Members::add_file(const std::string& name, FileContents found) {
  Listing& listing = *contents_.listing;
  const std::string path = member_path(name);
  const bool is_excluded = exclusions_.drop_file(top_.text() + path, listing.counts);
  if (found.shows_code && !is_excluded) contents_.shows_code = true;
  if (found.document) document_bytes_ += found.document->size();
  if (found.document && document_bytes_ > kMaxDocumentsBytes) found.document.emplace();
  if (contains(path, ".dist-info/")) listing.has_distribution |= path.find('/') == path.rfind('/');
  if (found.listing || found.document || !found.inventory.is_empty()) {
    auto contents = std::make_shared<FileContents>(std::move(found));
    return listing.entries.push_back(
        {Member::Type::file, is_excluded, path, "", std::move(contents)});
  }
  if (!is_excluded) listing.counts.unlisted += found.inventory.unlisted;
  add_plain(path);
}

void Members::add(const Member& member) {
  Listing& listing = *contents_.listing;
  const std::string path = member_path(member.name);
  if (member.type == Member::Type::other) return add_plain(path);
  const bool is_excluded = member.type == Member::Type::hard_link &&
                           exclusions_.drop_file(top_.text() + path, listing.counts);
  listing.entries.push_back({member.type, is_excluded, path, member.link_target});
}

void unpack(FileContents& contents, const Location& location, const Exclusions& exclusions) {
  if (!contents.listing) return;
  // Some tools write an image's layers without one, but layers are stacked and not unpacked.
  if (contents.lacks_end_marker) {
    contents.fail(ErrorCode::damaged, "the package is cut short: its end marker is missing");
  }
  Files files;
  add_members(*contents.listing, false, files);
  const bool is_installed = contents.listing->has_distribution;
  contents.inventory.add(std::move(contents.listing->counts));
  contents.listing.reset();
  contents.inventory.add(inventory_of(std::move(files), is_installed, location, exclusions));
}

void demote_errors_in_data(FileContents& contents, std::string_view path, bool is_installed) {
  Inventory& found = contents.inventory;
  if (found.errors.empty() && found.code.empty()) return;
  if (!contents.purpose || contents.shows_code) return;
  const Purpose purpose = std::max(*contents.purpose, purpose_of_name(path));
  is_installed = is_installed || lies_in_python_packages(path);
  if (purpose == Purpose::software && !(is_installed && lies_in_tests(path))) return;
  if (purpose == Purpose::archive && !is_installed && !lies_in_tests(path)) return;
  // Lack of memory and a failing disk are not the file's fault.
  const auto is_its_own = [](const Error& error) {
    return error.code == ErrorCode::damaged || error.code == ErrorCode::over_limit;
  };
  // A cut archive has an error of its own, and one for the member in which it was cut.
  const auto is_the_files_own = [&](const Error& error) {
    return is_its_own(error) && error.path.empty();
  };
  const Error* whole = find_first(found.errors, is_the_files_own);
  if (whole != nullptr) {
    found.unread_data.push_back(*whole);
  } else {
    std::copy_if(found.errors.begin(), found.errors.end(), std::back_inserter(found.unread_data),
                 is_its_own);
  }
  remove_where(found.errors, is_its_own);
  // Since it shows no code, these are the packages that could not be opened.
  for (const CodeFile& closed : found.code) {
    found.unread_data.push_back(
        {ErrorCode::unavailable, closed.location.text(), closed.binary.unknown.value_or("")});
  }
  found.code.clear();
}

Inventory stack_images(const Layout& layout, Layers layers, const Location& location,
                       const Exclusions& exclusions) {
  Inventory all;
  all.errors = layout.errors;
  const std::vector<std::string> labels = labels_of(layout.images);
  const auto image_in = [&](const Location& at, std::size_t i) {
    return labels.size() > 1 ? at.member(labels[i]) : at;
  };
  std::map<std::size_t, Files> stacked;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels.size() > 1 && exclusions.drop_folder(image_in(location, i).text(), all)) continue;
    all.images.emplace_back(layout.images[i].about).top = image_in({}, i).member();
    for (const std::string& name : layout.images[i].layers) {
      const FileContents* layer = layers[name].get();
      if (seen.insert(name).second) add_damage(name, layer, layout, all);
      if (layer == nullptr || !layer->listing) continue;
      all.add(layer->listing->counts);
      apply_whiteouts(*layer->listing, stacked[i]);
      add_members(*layer->listing, true, stacked[i]);
    }
  }
  layers.clear();  // So that what only one image holds is moved, not copied.
  for (auto& [i, files] : stacked) {
    Inventory found = inventory_of(std::move(files), false, image_in(location, i), exclusions);
    found.move_to(image_in({}, i));
    all.add(std::move(found));
  }
  return all;
}

}  // namespace cuprobe
