// What a GPU's name and driver say of the machine around it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/verdict.hpp>

#include "tool/base/location.hpp"
#include "tool/facts/survey.hpp"

namespace cuprobe {

using Columns = std::vector<Column>;
/// Places in a list of Columns.
using ColumnList = std::vector<std::size_t>;

/// "sm_90", or "sm_90 with driver 12.8" where the driver was named. A baseline knows it by this.
std::string subject_of(const Column& column);

bool is_geforce(const Column& column);
/// Whether cuda-compat, a newer libcuda on an older kernel driver, supports the GPU.
bool can_use_compat(const Column& column);
/// The same, and workstation cards, which the list in cuda-compat's own note appears to include.
bool is_likely_served_by_compat(const Column& column);

/// The processor of its host in OCI's words, "amd64" or "arm64". Empty where it may be either.
std::string_view processor_for(const Column& column, const Survey& survey);

/// The libcuda that the programs of an image get in place of this column's, or null.
const CompatLibrary* compat_for(const Location& file, const Column& column, const Survey& survey);

/// The column's, with the driver that a file would really get.
Platform platform_for(const Location& file, const Column& column, const Survey& survey);

}  // namespace cuprobe
