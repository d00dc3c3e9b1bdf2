// The doctor, JSON and the C API.
// The seam comes first, because the first declaration of a function decides its visibility.
#include "core/seam.hpp"
// The sources.
#include "core/capi/calls.cpp"
#include "core/capi/record.cpp"
#include "core/doctor/facts.cpp"
#include "core/doctor/library_rules.cpp"
#include "core/doctor/rules.cpp"
#include "core/doctor/system_rules.cpp"
#include "core/doctor/variable_rules.cpp"
#include "core/json/documents.cpp"
#include "core/json/node_output.cpp"
#include "core/json/saved.cpp"
#include "core/json/writer.cpp"
