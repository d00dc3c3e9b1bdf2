// Takes apart what a launcher such as pdsh, srun or mpiexec has gathered from several nodes.
#pragma once

#include <string_view>

#include <cuprobe/saved.hpp>

namespace cuprobe {

/// The lines with one prefix.
struct NodeOutput {
  std::string name;                ///< Empty for the lines without a prefix.
  std::string json;                ///< Those that may be JSON, without the prefix.
  std::vector<std::size_t> lines;  ///< The number that each of them has in the whole text.
};

struct GatheredOutput {
  std::vector<NodeOutput> outputs;
  /// The nodes that printed no document, and the lines that are no node's.
  SavedMachines rest;
};

/// Learns each node's prefix from the line that has its document's "schema". Lines may be
/// interleaved.
GatheredOutput split_by_node(std::string_view text);

/// Fails where `count` is past the limit on nodes.
void check_node_count(std::size_t count);

}  // namespace cuprobe
