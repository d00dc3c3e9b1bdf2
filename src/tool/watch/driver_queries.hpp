// Asks the program's own driver about itself and its GPUs.
#pragma once

#include "tool/watch/event.hpp"

namespace cuprobe::watch {

/// Finds the queries in the driver to which the address of this call leads. It takes no handle,
/// because the program's may have been made up by another library's dlopen.
void remember_driver(const void* call);

/// Returns the driver's file in the loader's words, or null where no driver is remembered.
const char* driver_file();

/// Fills in the driver's version and its GPUs. They are asked for in the program, because its
/// driver and its visible devices need not be those of cuprobe.
void describe_platform(Event& event);

/// Tells whether this process has a driver in which something has called cuInit.
bool is_driver_initialised();

}  // namespace cuprobe::watch
