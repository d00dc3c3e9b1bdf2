// The GPUs and drivers to check against.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>

#include "core/base/ranges.hpp"

namespace cuprobe {

/// Where a machine's description came from. All is empty for this machine.
struct MachineSource {
  std::string file{};
  std::string node{};    ///< Its name in that file.
  std::size_t line = 0;  ///< Set where the file holds several nodes.
};

struct Fleet {
  /// A machine that has no GPU to offer, or one whose capability it does not give.
  struct Gap {
    MachineSource source;
    Driver driver;
    std::optional<int> device;
    bool hides_a_gpu;
  };
  /// Lines of a file that belong to no node.
  struct OtherText {
    std::string file;
    std::size_t lines;
    std::string first_line;
  };

  std::vector<Column> columns;
  std::vector<Error> errors;
  std::vector<Gap> gaps;
  std::vector<OtherText> other_text;

  bool has_unknown_gpu() const { return find_with(gaps, &Gap::hides_a_gpu, true) != nullptr; }
};

}  // namespace cuprobe
