// What `--exclude` leaves out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tool/inventory/inventory.hpp"

namespace cuprobe {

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
