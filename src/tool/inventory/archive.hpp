// The members of an archive as they would lie once unpacked, and of an image once its layers are
// stacked.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/binary/packing.hpp"
#include "tool/base/location.hpp"
#include "tool/inventory/exclusions.hpp"
#include "tool/inventory/file_tree.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/layout.hpp"
#include "tool/unpack/formats.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {

/// Where some bytes come from.
struct Place {
  Location location;
  bool is_named = false;     ///< It is the input that was asked for, or that input expanded.
  bool is_expanded = false;  ///< It was compressed, so its name may end in ".gz".
  bool may_be_layer = false;
  bool in_zip = false;
  std::size_t depth = 0;
};

struct FileContents;

/// The members of one archive, in its order. Where each ends up is not known until the archive that
/// holds this one has shown whether it is a layer of an image.
struct Listing {
  struct Entry {
    Member::Type type = Member::Type::other;
    bool is_excluded = false;
    std::string path;  ///< For Type::other, the folder of `plain_names`.
    std::string link_target{};
    std::shared_ptr<FileContents> contents{};  ///< Of a file.
    /// Members that matter only by replacing or deleting something, each before a slash. They share
    /// an entry because a layer can have a million.
    std::string plain_names{};
  };

  std::vector<Entry> entries;
  Inventory counts;               ///< The plain members, and those that were left out.
  bool has_distribution = false;  ///< It is a Python distribution, as a wheel is.
};

/// What one file held. Locations are relative to it.
struct FileContents {
  Inventory inventory;
  std::unique_ptr<Listing> listing;     ///< An archive's members, until unpack() has placed them.
  std::optional<std::string> document;  ///< Its text, where it may describe an image.
  std::optional<Purpose> purpose;       ///< Set where it is packed, or should have been.
  bool shows_code = false;              ///< It has device code, or a binary that could not be read.
  bool lacks_end_marker = false;
  std::optional<std::uint64_t> size_bytes;  ///< As it is stored. Set for a layer.

  /// A file of which there is nothing to tell but that it was read.
  static FileContents plain() {
    FileContents contents;
    contents.inventory.unlisted = 1;
    return contents;
  }
  bool is_plain() const {
    return !listing && !document && inventory.is_empty() && inventory.unlisted == 1;
  }
  void fail(ErrorCode code, std::string cause) {
    inventory.errors.push_back({code, "", std::move(cause)});
  }
};

/// Names the members of one archive, and gathers them in its Listing.
class Members {
 public:
  Members(const Place& archive, Packing packing, const Exclusions& exclusions,
          FileContents& contents);

  Place place_of(const std::string& name) const;
  bool excludes(const std::string& name) const {
    return exclusions_.matches(top_.text() + member_path(name));
  }
  /// An excluded file counts only through a hard link to it.
  void add_file(const std::string& name, FileContents found);
  /// Anything but a file.
  void add(const Member& member);

 private:
  void add_plain(const std::string& path);

  Location top_;
  std::size_t depth_;
  bool is_zip_;
  const Exclusions& exclusions_;
  FileContents& contents_;
  std::size_t document_bytes_ = 0;
};

/// Moves an archive's members into its inventory. `location` is its whole one.
void unpack(FileContents& contents, const Location& location, const Exclusions& exclusions);

/// Data files do not decide the answer: where an unpacked file that nobody named is one, what could
/// not be read of it becomes Inventory::unread_data. `path` is within its input or its archive.
void demote_errors_in_data(FileContents& contents, std::string_view path, bool is_installed);

/// What each of Layout::layers held; null where it is missing.
using Layers = std::map<std::string, std::shared_ptr<FileContents>>;

/// The files that a container of each image would see, relative to the layout at `location`. Where
/// it holds several images, each one is a member of it, named by a label.
Inventory stack_images(const Layout& layout, Layers layers, const Location& location,
                       const Exclusions& exclusions);

}  // namespace cuprobe
