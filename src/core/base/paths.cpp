// Takes paths apart, joins them and matches them, without looking at any file.
#include "core/base/paths.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/platform.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

std::string with_slashes(std::string_view path) {
  std::string text(path);
  if (kIsWindows) std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

bool is_absolute(std::string_view path) {
  if (starts_with(path, "/")) return true;
  if (!kIsWindows) return false;
  return starts_with(path, "\\") || (path.size() >= 2 && is_letter(path[0]) && path[1] == ':');
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string path_beside(std::string_view file, std::string_view path) {
  return starts_with(path, "/") ? std::string(path) : cat(folder_of(file), '/', path);
}

std::string normal_path(std::string_view path) {
  const bool from_root = starts_with(path, "/");
  std::vector<std::string_view> parts;
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != ".." || !from_root) {
      parts.push_back(part);
    }
  }
  if (from_root) return '/' + join(parts, "/");
  return parts.empty() ? "." : join(parts, "/");
}

}  // namespace cuprobe
