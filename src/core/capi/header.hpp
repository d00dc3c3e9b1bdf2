#pragma once

#include <string>

#include <cuprobe/binary.hpp>
#include <cuprobe/header.h>

namespace cuprobe::capi {

/// For cuprobe_string_free().
char* new_string(const std::string& text);
/// All that header.cpp needs of records, which stand on JSON.
const Binary& binary_of(const cuprobe_record* record);

}  // namespace cuprobe::capi
