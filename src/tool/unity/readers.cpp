// What a scan of packages spends its time in. It is compiled for speed.
#include "tool/inventory/compiler_search.cpp"
#include "tool/inventory/host_file.cpp"
#include "tool/inventory/linker_tables.cpp"
#include "tool/inventory/ptx_strings.cpp"
#include "tool/unpack/deflate.cpp"
#include "tool/unpack/formats.cpp"
#include "tool/unpack/stream.cpp"
#include "tool/unpack/zip.cpp"
