// What scripts/amalgamate puts into cuprobe.cpp. The ordinary build does not compile this file.
#include "core/base/log_plain.cpp"
#include "core/unity/probe.cpp"
#include "core/unity/readers.cpp"
#include "core/unity/verdicts.cpp"
// Last, because it opens our namespaces.
#include "core/capi/header.cpp"

// No call here makes a record.
const Binary& capi::binary_of(const cuprobe_record* /*record*/) {
  capi::refuse("the binary must be NULL");
}
