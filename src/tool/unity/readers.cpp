// What a scan of packages spends its time in. It is compiled for speed.
// The seam comes first, because the first declaration of a function decides its visibility.
#include "core/seam.hpp"
// The sources.
#include "tool/inventory/host_file.cpp"
#include "tool/unpack/deflate.cpp"
#include "tool/unpack/stream.cpp"
#include "tool/unpack/zip.cpp"
