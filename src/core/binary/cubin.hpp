// Cubins: ELF files that hold one GPU's machine code.
#pragma once

#include <string_view>

#include "core/base/source.hpp"
#include "core/binary/image.hpp"

namespace cuprobe {

bool is_cubin(std::string_view head);
/// Reads a whole cubin's symbols.
Contents read_cubin(std::string_view bytes);
/// What the start of a large cubin tells: its toolkit, and the names of its first kernels.
Contents read_cubin_start(std::string_view prefix);

/// Reads only its tables, however large its code is.
BareImage read_bare_cubin(Source& source);

}  // namespace cuprobe
