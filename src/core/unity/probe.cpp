// All that probe() needs. It refers to nothing in the other units, so that a program that only
// probes links no reader of device code, and neither zstd nor LZ4.
#include "core/driver/probe.cpp"

#include "core/base/failure.cpp"
#include "core/base/log.cpp"
#include "core/base/paths.cpp"
#include "core/base/shared_state.cpp"
#include "core/base/source.cpp"
#include "core/base/text.cpp"
#include "core/base/unicode.cpp"
#include "core/binary/elf.cpp"
#include "core/capi/common.cpp"
#include "core/capi/device.cpp"
#include "core/driver/contexts.cpp"
#include "core/driver/describe.cpp"
#include "core/driver/libcuda.cpp"
#include "core/driver/libcuda_file.cpp"
#include "core/driver/read_device.cpp"
#include "core/ldso/candidates.cpp"
#include "core/ldso/search.cpp"
#include "core/nvidia/releases.cpp"
#include "core/os/files.cpp"
#include "core/os/system.cpp"
#ifndef CUPROBE_PROBE_ONLY
#include "core/driver/isolated.cpp"
#endif
