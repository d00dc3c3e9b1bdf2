#pragma once

#include "tool/inventory/host_file.hpp"
#include "tool/inventory/manifest.hpp"

namespace cuprobe {

/// Another name for a file or a folder.
struct Link {
  Location location;
  std::string target;                  ///< Of a symbolic link, as it is written.
  std::optional<Location> original{};  ///< Of a hard link: the name that the file goes by.
};

/// A file with device code, or one that was asked for by name.
struct CodeFile {
  Location location;
  Binary binary;
};

/// One platform of one container image.
struct ContainerImage {
  Location top;
  std::string name;  ///< Its tag, where it has one.
  std::string os;
  std::string architecture;  ///< In OCI's words: "amd64", "arm64".
  std::string variant;
  std::vector<std::string> env;  ///< "NAME=value"

  /// "linux/arm64/v8"; empty where it does not say.
  std::string platform() const;
  /// What a user calls the archive or the folder that holds it.
  std::string path() const;
  std::optional<std::string> variable(const std::string& key) const;
};

/// The `etc/ld.so.cache` of a package or an image.
struct LoaderCache {
  Location location;
  std::string bytes;
};

/// What one glob has left out.
struct LeftOut {
  std::size_t files = 0;
  std::size_t folders = 0;  ///< On disk, where they are not entered.
};

/// What reading some inputs found.
struct Inventory {
  std::vector<CodeFile> code;
  std::vector<Manifest> manifests;
  std::vector<HostFile> host_files;  ///< Programs and libraries, with or without device code.
  std::vector<Link> links;
  std::vector<ContainerImage> images;
  std::vector<LoaderCache> loader_caches;
  std::vector<Error> errors;
  std::vector<Error> unread_data;           ///< Data files that are damaged or cannot be opened.
  std::map<std::string, LeftOut> left_out;  ///< By glob.
  std::size_t unlisted = 0;                 ///< The other files.
  std::set<std::string> runtime_compilers;
  std::vector<Dependency> not_found;
  std::vector<std::string> followed;  ///< The libraries that were read because an input needs them.

  /// Binary::path gives its location.
  void add(Result<Binary> read, bool always_list = false);
  void add(Inventory other);
  /// For one whose locations were relative to a file.
  void move_to(const Location& file);
  /// Whether it holds nothing but the count of other files.
  bool is_empty() const;
};

/// The caller's globs, as they apply within one input. The folders above an input are matched only
/// by a glob that spells them out, so that "*cuda13*" does not drop all of "/build-cuda13/dist".
class Exclusions {
 public:
  /// For a file, or for a package and its members.
  static Exclusions for_file(const std::vector<std::string>& globs, std::string_view path);
  /// For what lies below a folder.
  static Exclusions for_folder(const std::vector<std::string>& globs, std::string_view path);
  /// For paths that nobody typed, such as a process's modules. All of each can match.
  static Exclusions for_any_path(const std::vector<std::string>& globs) { return {globs, "", ""}; }

  bool matches(std::string_view path) const;
  /// The same, and each glob that matches counts it in the inventory.
  bool drop_file(std::string_view path, Inventory& in) const {
    return drop(path, in, &LeftOut::files);
  }
  bool drop_folder(std::string_view path, Inventory& in) const {
    return drop(path, in, &LeftOut::folders);
  }

 private:
  struct Rule {
    std::string typed;
    std::string anywhere;                 ///< Matches from the start of any part.
    std::vector<std::string> from_input;  ///< What is left of it once it has named the input.
  };

  Exclusions(const std::vector<std::string>& globs, std::string_view above,
             std::string_view folder_name);
  bool matches(const Rule& rule, std::string_view path) const;
  bool drop(std::string_view path, Inventory& inventory, std::size_t LeftOut::*count) const;

  std::vector<Rule> rules_;
  std::size_t above_bytes_;
};

}  // namespace cuprobe
