// A shared library with device code and no CUDA runtime.
#include "embedded_fatbin.h"

extern "C" int plugin_entry() { return 0; }
