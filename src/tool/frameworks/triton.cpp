// The table of Triton's releases.
#include "tool/frameworks/triton.hpp"

#include <utility>

#include "core/base/ranges.hpp"

namespace cuprobe {

TritonSeries triton_series(const Version& version) {
  constexpr std::string_view kUsual = "TRITON_PTXAS_BLACKWELL_PATH";
  // 3.3 builds the variable's name from the file's, hyphen and all.
  constexpr std::string_view kHyphenated = "TRITON_PTXAS-BLACKWELL_PATH";
  const std::pair<Version, TritonSeries> newest_first[] = {
      {{3, 9}, {9, kUsual, std::nullopt, true}},
      {{3, 5}, {10, kUsual, std::nullopt, true}},
      {{3, 4}, {10, kUsual, kLastPtxasOfCuda12, true}},
      {{3, 3}, {10, kHyphenated, kLastPtxasOfCuda12, false}},
      {{3, 2}, {10, kUsual, CudaVersion{12, 6}, false}},
      {{0}, {10, kUsual, kLastPtxasOfCuda12, false}},
  };
  if (!version.is_known()) return newest_first[1].second;
  return find_first(newest_first, [&](const auto& row) { return version >= row.first; })->second;
}

}  // namespace cuprobe
