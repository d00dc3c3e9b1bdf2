// The doctor, JSON, the C API, and what else the two files do without.
// The seam comes first, because the first declaration of a function decides its visibility.
#include "core/seam.hpp"
// The sources.
#include "core/capi/calls.cpp"
#include "core/capi/header.cpp"
#include "core/doctor/facts.cpp"
#include "core/doctor/library_rules.cpp"
#include "core/doctor/rules.cpp"
#include "core/doctor/system_rules.cpp"
#include "core/doctor/variable_rules.cpp"
#include "core/json/documents.cpp"
#include "core/json/node_output.cpp"
#include "core/json/saved.cpp"
#include "core/json/writer.cpp"
#include "core/nvidia/gpu_names.cpp"
#include "core/nvidia/gpus.cpp"
#include "core/nvidia/parse.cpp"
#include "core/process/confirm.cpp"
