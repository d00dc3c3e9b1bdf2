// Declares the system calls with which the command writes a report to a file.
#pragma once

#include <cstdio>
#include <string>

namespace cuprobe {

/// Tells whether this process's stdout or stderr goes to that file.
bool is_standard_stream(const std::string& path);

/// Opens or creates a file without emptying it. No child process inherits it. Where that fails, the
/// result is null and `errno` is set.
std::FILE* open_for_appending(const std::string& path);

/// Tells whether a file can be created in that folder, and leaves none. If not, `errno` is set.
bool can_create_file_in(const std::string& folder);

/// Waits until no other process holds the file's lock, and then empties the file. The lock lasts
/// until the file is closed.
bool lock_and_empty(std::FILE* file);

}  // namespace cuprobe
