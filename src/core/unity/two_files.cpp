// What scripts/amalgamate puts into cuprobe.cpp. The ordinary build does not compile this file.
#include "core/base/log_plain.cpp"
#include "core/unity/probe.cpp"

#ifndef CUPROBE_PROBE_ONLY
#include "core/unity/readers.cpp"
#include "core/unity/verdicts.cpp"

namespace cuprobe::capi {

const Binary& binary_of(const cuprobe_record* /*record*/) { refuse("the binary must be NULL"); }

}  // namespace cuprobe::capi
#endif
