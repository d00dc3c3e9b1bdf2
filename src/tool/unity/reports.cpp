// The rules, the gate, their sentences, JSON and the C API.
// The seam comes first, because the first declaration of a function decides its visibility.
#include "core/seam.hpp"
// The sources.
#include "tool/baseline/compare.cpp"
#include "tool/baseline/saved_check.cpp"
#include "tool/capi/calls.cpp"
#include "tool/present/check.cpp"
#include "tool/present/documents.cpp"
#include "tool/present/run_text.cpp"
#include "tool/present/scan.cpp"
#include "tool/present/sentences.cpp"
#include "tool/rules/compilers.cpp"
#include "tool/rules/distributions.cpp"
#include "tool/rules/findings.cpp"
#include "tool/rules/images.cpp"
#include "tool/rules/libraries.cpp"
#include "tool/rules/parts.cpp"
#include "tool/rules/verdicts.cpp"
