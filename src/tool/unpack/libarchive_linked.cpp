// Built in place of libarchive_loaded.cpp where libarchive is linked in.
#include "tool/unpack/libarchive.hpp"

namespace cuprobe {

Libarchive bind_libarchive() {
  Libarchive calls;
#define CUPROBE_CALL(name) calls.name = &archive_##name;
#include "tool/unpack/libarchive_calls.inc"
#undef CUPROBE_CALL
  return calls;
}

}  // namespace cuprobe
