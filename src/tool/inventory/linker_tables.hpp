// Reads the tables that a program or a library has for the dynamic linker.
#pragma once

#include <string_view>

#include "core/base/source.hpp"
#include "tool/facts/host_file.hpp"

namespace cuprobe {

/// Fills in the linkage, and the symbols where they are of use. It throws for a damaged file, and
/// what it has filled in by then stands.
void read_linker_tables(Source& source, std::string_view name, HostFile& file);

}  // namespace cuprobe
