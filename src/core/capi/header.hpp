// What the calls of <cuprobe/header.h> share with those that make records.
#pragma once

#include <string>

#include <cuprobe/binary.hpp>
#include <cuprobe/header.h>

namespace cuprobe::capi {

/// A copy that its caller releases with cuprobe_string_free().
char* new_string(const std::string& text);

/// The Binary behind a record. The two files have no records, and refuse every one.
const Binary& binary_of(const cuprobe_record* record);

}  // namespace cuprobe::capi
