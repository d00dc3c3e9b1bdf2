#pragma once

#include "core/seam.hpp"

namespace cuprobe {

/// For each path of `now`, the one in `before` that names the same file in an earlier release or
/// another folder: "a-1.0.whl!a.libs/libk-1a2b3c4d.so.1.0" for
/// "a-1.1.whl!a.libs/libk-9f8e7d6c.so.1.1".
std::vector<std::optional<std::size_t>> match_files(const std::vector<std::string>& before,
                                                    const std::vector<std::string>& now);

}  // namespace cuprobe
