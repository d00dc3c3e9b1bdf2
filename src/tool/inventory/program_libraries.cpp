// Follows each program to its libraries, and tells the program's own from the system's.
#include "tool/inventory/program_libraries.hpp"

#include <utility>

#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/inventory/loader_view.hpp"

namespace cuprobe {
namespace {

/// Tells the libraries that come with this machine from those that come with a program.
class SystemLibraries {
 public:
  bool has(const Dependency& library) const {
    // People put a toolkit on LD_LIBRARY_PATH, but they put their own build folder there too.
    const bool is_from_nvidia = find_nvidia_library(library.name) != nullptr;
    if (!library.path) return is_from_nvidia;
    if (includes(with_variables_.preloads(), library.name)) return true;
    const SystemSearch& search = is_from_nvidia ? with_variables_ : without_variables_;
    return any(search.candidates(library.name),
               [&](const Candidate& found) { return real_path(found.path) == library.path; });
  }

 private:
  static LoaderSystem without_variables() {
    LoaderSystem system = this_system();
    system.library_path.clear();
    return system;
  }

  SystemSearch with_variables_;
  SystemSearch without_variables_{without_variables()};
};

}  // namespace

std::vector<Dependency> libraries_of_programs(const Inventory& inventory,
                                              const std::set<std::string>& named_paths,
                                              Destination destination) {
  std::vector<const HostFile*> programs;
  for (const HostFile& file : inventory.host_files) {
    if (file.location.is_packed() || !file.linkage.is_program) continue;
    // An environment is read whole, and the rules for packages say what it lacks.
    const bool is_named = named_paths.count(file.location.text()) > 0;
    if (is_named || inventory.manifests.empty()) programs.push_back(&file);
  }
  if (programs.empty()) return {};

  LoaderView view(inventory, Location(), true);
  const SystemLibraries system;
  std::vector<Dependency> libraries;
  std::set<std::string> seen;
  for (const HostFile* program : programs) {
    const bool is_named = named_paths.count(program->location.text()) > 0;
    const bool can_run_here =
        destination == Destination::this_machine && program->is_windows == kIsWindows;
    std::set<std::string> left_out;
    for (Dependency& library : view.dependencies_of(*program)) {
      // The driver's own code is for whichever GPUs it supports.
      if (library.path ? is_driver_library(library.name) : !is_named) continue;
      if (!(can_run_here && is_named) &&
          (left_out.count(library.needed_by) > 0 || system.has(library))) {
        left_out.insert(library.path.value_or(library.name));
      } else if (seen.insert(library.path.value_or(library.name)).second) {
        libraries.push_back(std::move(library));
      }
    }
  }
  return libraries;
}

}  // namespace cuprobe
