// What a scan spends its time in. It is compiled for speed.
// The seam comes first, because the first declaration of a function decides its visibility.
#include "core/seam.hpp"
// The sources.
#include "core/base/source.cpp"
#include "core/binary/coff.cpp"
#include "core/binary/container.cpp"
#include "core/binary/elf.cpp"
#include "core/binary/fatbin.cpp"
#include "core/binary/host.cpp"
#include "core/binary/image.cpp"
#include "core/binary/packing.cpp"
#include "core/binary/read.cpp"
#include "core/binary/search.cpp"
#include "core/binary/window.cpp"
#include "core/os/byte_pairs.cpp"
