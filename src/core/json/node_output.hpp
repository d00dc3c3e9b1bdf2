// Takes apart what a launcher such as pdsh, srun or mpiexec has gathered from several nodes.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cuprobe {

/// The lines with one prefix.
struct NodeOutput {
  std::string name;                ///< Empty for the lines without a prefix.
  std::string json;                ///< Those that may be JSON, without the prefix.
  std::vector<std::size_t> lines;  ///< The number that each of them has in the whole text.
};

/// A line of a node, or about one, that printed no document.
struct SilentNode {
  std::string name;  ///< Empty where the line does not show it.
  std::size_t line = 0;
  std::string said;
};

struct GatheredOutput {
  std::vector<NodeOutput> outputs;
  std::vector<SilentNode> silent;
  std::size_t other_lines = 0;
  std::string first_other_line;
};

/// Learns each node's prefix from the line that has its document's "schema". Lines may be
/// interleaved.
GatheredOutput split_by_node(std::string_view text);

/// Fails where `count` is past the limit on nodes.
void check_node_count(std::size_t count);

}  // namespace cuprobe
