// The seam: all that the survey library may use of the loader library's insides. The shared library
// exports what these headers declare, so that no function is linked twice. None of it is public or
// stable, and the two libraries must be of one release.
//
// These belong to it too. They are inline throughout, and only the few files that need one include
// it: "core/capi/call.hpp", "core/json/parser.hpp", "core/os/posix.hpp", "core/os/windows.hpp".
#pragma once

// These come first, so that they keep their own visibility.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <system_error>
#include <tuple>
#include <vector>

#include <cuprobe/cuprobe.hpp>

#ifdef CUPROBE_EXPORTS_SEAM
#pragma GCC visibility push(default)
#endif
#include "core/base/log.hpp"
#include "core/base/paths.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/packing.hpp"
#include "core/binary/read.hpp"
#include "core/binary/window.hpp"
#include "core/compat/assess.hpp"
#include "core/doctor/rules.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/probe.hpp"
#include "core/json/writer.hpp"
#include "core/ldso/dependencies.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"
#include "core/process/inspect.hpp"
#ifdef CUPROBE_EXPORTS_SEAM
#pragma GCC visibility pop
#endif
