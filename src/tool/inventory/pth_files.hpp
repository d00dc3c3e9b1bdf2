// What the `.pth` files and the editable installs in a folder of packages add to Python's path.
#pragma once

#include <string>
#include <vector>

#include "tool/inventory/import_path.hpp"

namespace cuprobe {

struct PthFiles {
  std::vector<ImportFolder> folders;
  std::vector<std::string>
      sites;  ///< Added by `site.addsitedir`, so their own `.pth` files count too.
};

PthFiles read_pth_files(const std::string& site);

/// The folders that the lines of code in one `.pth` file give to `site.addsitedir`.
std::vector<std::string> sites_added_by(const std::string& file);

/// Whether an installer has put packages there, as `pip install --target` does.
bool holds_installed_packages(const std::string& folder);

}  // namespace cuprobe
