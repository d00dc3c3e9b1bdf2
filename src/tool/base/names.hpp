// What a file's name and place say. Content alone decides how a file is read; these decide what it
// means when it cannot be.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tool/unpack/formats.hpp"

namespace cuprobe {

/// Binaries and their packages are software, compressed or not.
Purpose purpose_of_name(std::string_view path);

/// "a.so" for "a.so.gz", and "a.tar" for "a.tgz".
std::string name_once_expanded(std::string_view path);

bool is_library_name(std::string_view path);
bool is_source_name(std::string_view path);

/// Whether a part of `path` is `site-packages` or its like.
bool lies_in_python_packages(std::string_view path);
/// Whether a folder in `path` is `tests` or its like.
bool lies_in_tests(std::string_view path);

/// What a failed download or build has left under this name, where `head` is the start of a file
/// of no known format. Empty where the file may be what it should be. More is expected of a file
/// that was asked for by name.
std::optional<std::string> why_not_what_it_claims(std::string_view path, std::string_view head,
                                                  bool is_named);

}  // namespace cuprobe
