// Follows a Windows module's imports, without running anything.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/inspect.hpp>

namespace cuprobe {

/// Everything that is loaded for the module at `path`, short of what the system's DLLs need.
/// A plug-in is searched for as this process would: among its loaded DLLs and in its folders too.
std::vector<Dependency> walk_imports(const std::string& path, bool is_plugin);

/// The file that `LoadLibrary` would load for a bare name. Empty where it would find none.
std::optional<std::string> find_plugin_dll(const std::string& name);

}  // namespace cuprobe
