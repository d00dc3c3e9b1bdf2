// Tells a project's packages from its other folders.
#include "tool/inventory/projects.hpp"

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/names.hpp"

namespace cuprobe {
namespace {

/// Python could import these as namespace packages, but nobody means it to.
constexpr std::string_view kOtherFolders =
    "build* dist out target node_modules third_party __pycache__";
/// A namespace package has no `__init__.py`, so its packages are sought this far below it.
constexpr int kDeepestNamespace = 2;

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         !any(name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_' && c > 0; });
}

bool is_extension_module(std::string_view name) {
  return is_one_of("*.so *.pyd", name) && is_identifier(name.substr(0, name.find('.')));
}

void add_importable(const std::string& folder, int depth, std::vector<std::string>& paths) {
  for (const std::string& name : list_folder(folder)) {
    const std::string path = cat(folder, '/', name);
    if (is_extension_module(name) || (depth == 0 && ends_with(name, ".egg-info"))) {
      paths.push_back(path);
    } else if (!is_identifier(name)) {
      continue;
    } else if (is_regular_file(path + "/__init__.py")) {
      if (!lies_in_tests(name)) paths.push_back(path);
    } else if (depth < kDeepestNamespace && !is_one_of(kOtherFolders, name) &&
               !lies_in_tests(name) && !file_status(path + "/pyvenv.cfg") &&
               !file_status(path + "/conda-meta")) {
      add_importable(path, depth + 1, paths);
    }
  }
}

}  // namespace

std::vector<std::string> importable_in(const std::string& folder) {
  std::vector<std::string> paths;
  add_importable(folder, 0, paths);
  return paths;
}

bool is_left_by_a_build(std::string_view name, const Version& python) {
  if (is_one_of(".* *.o *.obj *.a *.p CMakeFiles", name)) return true;
  const bool has_tag = is_one_of("*.cpython-3*.so *.cp3*.pyd", name);
  const std::string own = cat(python[0], python[1]);
  return has_tag && python.is_known() &&
         !is_one_of(cat("*.cpython-", own, "-* *.cpython-", own, "t-* *.cp", own, "-*"), name);
}

}  // namespace cuprobe
