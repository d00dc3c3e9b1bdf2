// The folders that the Python at a prefix imports from, found without running it.
#pragma once

#include "tool/inventory/packages.hpp"

namespace cuprobe {

Prefix describe_prefix(const Location& folder);

/// What the `.pth` files and the editable installs in a folder of packages add.
std::vector<std::string> added_folders(const std::string& packages);

/// The names of the files where this system's loader looks, whoever asks.
std::vector<std::string> libraries_of_this_system();

}  // namespace cuprobe
