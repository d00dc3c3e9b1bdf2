/// How a check differs from an earlier one. In the survey library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cuprobe {

/// Something that has got worse.
struct Regression {
  std::string subject;                ///< A file's path, a package's name or a finding's id.
  std::optional<std::size_t> column;  ///< Empty for a finding.
  std::string change;                 ///< "it ran natively, and now fails".
  bool undecided = false;             ///< It is worse only in that something is now unknown.
};

/// What one target takes up in all the inputs, as stored.
struct SizeChange {
  std::string target;  ///< "sm_90a".
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_now = 0;
};

/// A check beside its baseline.
struct Comparison {
  std::vector<Regression> regressions;
  std::vector<SizeChange> sizes;  ///< Empty where the baseline is too old to hold sizes.
};

}  // namespace cuprobe
