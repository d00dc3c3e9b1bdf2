// How one load ended: what the rules say of its code, corrected by what the driver answered.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/run.hpp>
#include <cuprobe/verdict.hpp>

#include "core/compat/remedy.hpp"
#include "tool/run/recording.hpp"

namespace cuprobe {

/// Gives the code of a load as a Binary that holds nothing else, for the rules to judge.
class CodeFinder {
 public:
  explicit CodeFinder(std::string copies_path) : copies_path_(std::move(copies_path)) {}

  Result<Binary> in_copy(const Load& load) const;
  /// A device link comes with the objects from which the driver may link it again.
  Result<Binary> in_file(const Load& load);

 private:
  std::string copies_path_;
  std::map<std::string, Result<Binary>> files_;  ///< With their containers in order of offset.
};

struct LoadOutcome {
  /// Each is 0 or 1. All are 0 for a container without code, and for what a link takes as it is.
  UnitCounts counts;
  std::optional<LoadCause> jit_cause;
  std::optional<std::string> unknown_cause;
  std::vector<LoadFailure> failures;
};

LoadOutcome judge_load(const Load& load, CodeFinder& finder, Audience audience);

}  // namespace cuprobe
