/// The whole C++ API.
#pragma once

// Unless it is told otherwise, Microsoft's compiler gives its standard only in _MSVC_LANG.
#if __cplusplus < 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
#error "cuprobe's C++ API needs -std=c++17 or later. From C or older C++, include cuprobe.h."
#else
#include <cuprobe/backend.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/driver_api.hpp>
#include <cuprobe/flag.hpp>
#include <cuprobe/header.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/json.hpp>
#include <cuprobe/launch.hpp>
#include <cuprobe/log.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/process.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/saved.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>
#endif
