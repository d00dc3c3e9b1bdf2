// Reading inputs, which alone needs the JSON parser, and watching a program.
#include "tool/inventory/inputs.cpp"

#include "tool/baseline/saved_check.cpp"
#include "tool/inventory/archive.cpp"
#include "tool/inventory/closed_package.cpp"
#include "tool/inventory/fleet.cpp"
#include "tool/inventory/inventory.cpp"
#include "tool/inventory/layout.cpp"
#include "tool/inventory/loader_view.cpp"
#include "tool/inventory/manifest.cpp"
#include "tool/inventory/names.cpp"
#include "tool/inventory/packages.cpp"
#include "tool/inventory/plain_file.cpp"
#include "tool/inventory/program_libraries.cpp"
#include "tool/inventory/progress.cpp"
#include "tool/inventory/python.cpp"
#include "tool/inventory/reading.cpp"
#include "tool/inventory/survey.cpp"
#include "tool/os/system.cpp"
#include "tool/run/causes.cpp"
#include "tool/run/loads.cpp"
#include "tool/run/recording.cpp"
#include "tool/run/run.cpp"
#ifdef CUPROBE_WITH_ARCHIVES
#include "tool/unpack/unpacker.cpp"
#else
#include "tool/unpack/no_unpacker.cpp"
#endif
