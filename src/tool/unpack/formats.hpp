// What to do with each kind of packed file that the loader library recognises.
#pragma once

#include <string_view>

#include "core/binary/packing.hpp"

namespace cuprobe {

/// What unpacking a file gives.
enum class Unpacking {
  members,
  one_stream,
  closed,  ///< Nothing, since only another program opens it.
};

/// What a kind of file is used for, from the least to the most likely to hold code.
enum class Purpose { data, archive, software };

struct PackedFormat {
  Packing packing;
  Unpacking unpacking;
  Purpose purpose;
  const char* command;  ///< Unpacks it, with `%` for the file.
};

const PackedFormat& packed_format(Packing packing);

/// Null for a file that is not packed.
const PackedFormat* find_packing(std::string_view head);

/// For a script so long that only the file's end shows its payload. Null for any other file.
const PackedFormat* find_late_payload(std::string_view head, std::string_view tail);

}  // namespace cuprobe
