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
  std::string json;                ///< The lines that may be JSON, without the prefix.
  std::vector<std::size_t> lines;  ///< The number that each of them has in the whole text.
};

/// A node that has failed, since it printed no document.
struct SilentNode {
  std::string name;  ///< Empty where nothing says which node it is.
  std::size_t line = 0;
  std::string last_words;
};

struct GatheredOutput {
  std::vector<NodeOutput> outputs;
  std::vector<SilentNode> silent_nodes;
  std::size_t other_lines = 0;  ///< Those that belong to no node, such as a banner.
  std::string first_other_line;
};

/// Learns each node's prefix from the line that has its document's "schema". Lines may be
/// interleaved.
GatheredOutput split_by_node(std::string_view text);

/// Fails where `count` is past the limit on nodes.
void check_node_count(std::size_t count);

}  // namespace cuprobe
