/// The output of `cuprobe devices --json`, gathered from many machines.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/export.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>

namespace cuprobe {

/// What one node printed. It has a machine or an error, never both.
struct SavedNode {
  std::string name;      ///< From the prefix of its lines, such as "node7" or "[3]". May be empty.
  std::size_t line = 0;  ///< Where it starts, from 1.
  std::optional<Machine> machine;
  std::optional<Error> error;  ///< Its document is damaged, or it printed none.
};

/// The answer of read_saved_machines().
struct SavedMachines {
  std::vector<SavedNode> nodes;  ///< In the order of their lines.
  std::size_t other_lines = 0;   ///< Lines of text that belong to no node, such as a banner.
  std::string first_other_line;
};

/// Finds every `devices` or `doctor` document in a text, whatever a launcher has put before each
/// line and a shell around them. The text is UTF-8, or UTF-16 with a byte order mark. A bad node
/// spoils only itself: the call fails only for a text without any node, or one past a limit.
CUPROBE_API Result<SavedMachines> read_saved_machines(std::string_view text);

}  // namespace cuprobe
