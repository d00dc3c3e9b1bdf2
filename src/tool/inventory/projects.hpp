// What Python can import from a folder of sources, which holds much else: builds, data and tools.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tool/base/version.hpp"

namespace cuprobe {

/// A package with more files than this is not read to its end. docs/reference/inputs.md says so.
inline constexpr std::size_t kMostProjectFiles = 100'000;

/// The paths of its extension modules, its packages and its metadata.
std::vector<std::string> importable_in(const std::string& folder);

/// Whether a name is that of an object file, a hidden folder, or a module for another Python.
bool is_left_by_a_build(std::string_view name, const Version& python);

}  // namespace cuprobe
