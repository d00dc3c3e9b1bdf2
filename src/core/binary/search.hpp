// Finds every container in one forward pass. The host format says afterwards what each one is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/source.hpp"
#include "core/binary/container.hpp"
#include "core/binary/read.hpp"
#include "core/binary/window.hpp"

namespace cuprobe {

/// Whether a section of machine code, or one of a linker's tables, is left out of the search.
/// They are most of a large library, and no toolchain puts device code there. A small one costs
/// little, and is where an `.incbin` without a `.section` ends up.
inline bool is_worth_leaving_out(Range section, const InspectOptions& options) {
  return section.size > kMiB && !options.decode_all;
}

/// All that `gaps` do not cover. The last range has no end, since a stream's is not known.
std::vector<Range> ranges_between(std::vector<Range> gaps);

/// What a host format knows before the search.
struct SearchPlan {
  std::vector<Range> left_out;
  std::vector<Range> cuda_sections;  ///< Only a hint, which spares a second thread some work.
  Threads threads = Threads::one;
};

/// What a BackwardSearch saw on its way to one marker.
struct Hit {
  Range clear;  ///< No marker starts here. One follows, unless the stretch ends.
  std::optional<FoundContainer> container;  ///< The one at that marker, read without a sample.
};
using Hits = std::vector<Hit>;

/// The containers and cubins of one file.
class FoundCode {
 public:
  /// Searches at any alignment. Every container starts as loose.
  FoundCode(Source& source, Depth depth, SearchPlan plan = {});

  /// Forgets what starts in `ranges`. A stream learns them too late to leave them out, and must
  /// still give the same answer as a file.
  void forget(std::vector<Range> ranges);
  /// Gives a role to the containers of a section, which must hold nothing else.
  void claim(Range section, Role role);
  std::size_t claimed() const { return claimed_; }
  /// The container that starts at `offset`, or null.
  FoundContainer* at(std::uint64_t offset);
  bool has_containers() const { return !containers_.empty(); }
  /// The first of what was plainly a container but is broken, wherever it lies; or null.
  const Failure* damage() const;

  /// The containers and the cubins outside them, by offset.
  std::vector<Container> take_containers();

 private:
  /// A marker that no whole container follows.
  struct FalseStart {
    std::uint64_t offset = 0;
    Failure failure;
    bool is_damage = false;  ///< An entry follows it, so it is no chance match.
  };

  std::uint64_t read_container(Window& window, ContainerReader& reader, std::uint64_t offset);

  std::vector<FoundContainer> containers_;
  std::vector<Container> cubins_;
  std::vector<FalseStart> false_starts_;
  std::size_t claimed_ = 0;
};

}  // namespace cuprobe
