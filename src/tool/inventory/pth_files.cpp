// Reads the paths out of `.pth` files, and out of the finders that editable installs import.
#include "tool/inventory/pth_files.hpp"

#include <cstdint>
#include <string_view>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/names.hpp"

namespace cuprobe {
namespace {

using FolderKind = ImportFolder::Kind;

std::vector<std::string> lines_of_file(const std::string& file) {
  constexpr std::uint64_t kLargest = 4 * kMiB;
  const auto status = file_status(file);
  if (!status || status->type != FileType::regular || status->size > kLargest) return {};
  const std::string text = to_utf8(read_text_file(file).value_or(""));
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty() && !starts_with(line, "#")) lines.emplace_back(trim(line));
  }
  return lines;
}

/// The absolute paths among the string literals of a line of Python.
std::vector<std::string> quoted_paths_in(std::string_view line) {
  std::vector<std::string> paths;
  for (std::size_t open = line.find_first_of("'\""); open < line.size();
       open = line.find_first_of("'\"")) {
    const std::size_t close = line.find(line[open], open + 1);
    if (close == std::string_view::npos) break;
    const std::string text = with_slashes(line.substr(open + 1, close - open - 1));
    if (is_absolute(text) && normal_path(text) != "/") paths.push_back(normal_path(text));
    line.remove_prefix(close + 1);
  }
  return paths;
}

/// setuptools maps each package to its folder, and a module to its path without an ending. Other
/// back ends name a package's `__init__.py`, or the folder that they build in.
void add_mapped_packages(const std::string& finder, const std::string& pth_file, PthFiles& added) {
  const auto add = [&](std::string path) {
    added.folders.push_back({std::move(path), FolderKind::package, pth_file});
  };
  for (const std::string& line : lines_of_file(finder)) {
    for (const std::string& path : quoted_paths_in(line)) {
      if (is_folder(path) || is_library_name(path)) {
        add(path);
      } else if (file_name(path) == "__init__.py") {
        add(folder_of(path));
      } else if (!file_status(path)) {
        for (const std::string& name : list_folder(folder_of(path))) {
          if (starts_with(name, cat(file_name(path), '.')) && is_library_name(name)) {
            add(path_beside(path, name));
          }
        }
      }
    }
  }
}

void add_line(const std::string& line, const std::string& file, PthFiles& added) {
  const auto add_folder = [&](const std::string& path) {
    if (!is_folder(path)) return;
    added.folders.push_back(
        {real_path(path).value_or(path),
         holds_installed_packages(path) ? FolderKind::packages : FolderKind::project, file});
  };
  std::string_view code = line;
  if (!consume(code, "import ") && !consume(code, "import\t")) {
    return add_folder(path_beside(file, with_slashes(line)));
  }
  const std::string_view module = code.substr(0, code.find_first_of("; "));
  if (contains(module, "editable")) {
    add_mapped_packages(path_beside(file, cat(module, ".py")), file, added);
  }
  if (!contains(code, "sys.path") || contains(code, "addsitedir")) return;
  for (const std::string& path : quoted_paths_in(code)) add_folder(path);
}

}  // namespace

std::vector<std::string> sites_added_by(const std::string& file) {
  std::vector<std::string> sites;
  for (const std::string& line : lines_of_file(file)) {
    if (!starts_with(line, "import") || !contains(line, "addsitedir")) continue;
    for (std::string& path : quoted_paths_in(line)) {
      if (is_folder(path)) sites.push_back(std::move(path));
    }
  }
  return sites;
}

PthFiles read_pth_files(const std::string& site) {
  PthFiles added;
  for (const std::string& name : list_folder(site)) {
    if (!ends_with(name, ".pth") || starts_with(name, ".")) continue;
    const std::string file = cat(site, '/', name);
    for (const std::string& line : lines_of_file(file)) add_line(line, file, added);
    for (std::string& folder : sites_added_by(file)) {
      if (holds_installed_packages(folder)) {
        added.sites.push_back(std::move(folder));
      } else {
        added.folders.push_back({std::move(folder), FolderKind::project, file});
      }
    }
  }
  return added;
}

bool holds_installed_packages(const std::string& folder) {
  return lies_in_python_packages(file_name(normal_path(folder))) ||
         any(list_folder(folder),
             [](const std::string& name) { return ends_with(name, ".dist-info"); });
}

}  // namespace cuprobe
