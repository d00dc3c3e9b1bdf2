// The calls of files.hpp that are the same on every system.
#include "core/os/files.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  for (FolderEntry& entry : folder_entries(path)) names.push_back(std::move(entry.name));
  return names;
}

std::vector<std::string> folders_in(const char* variable) {
  std::string list = with_slashes(environment_variable(variable).value_or(""));
  if (kIsWindows) list.erase(std::remove(list.begin(), list.end(), '"'), list.end());
  std::vector<std::string> folders;
  for (const std::string_view folder : split(list, kPathListSeparator)) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

std::optional<std::string> find_program(const std::string& name) {
  for (const std::string& folder : folders_in("PATH")) {
    std::string path = cat(folder, '/', name);
    if (is_regular_file(path)) return path;
  }
  return std::nullopt;
}

}  // namespace cuprobe
