// Finds every container in one forward pass. The host format says afterwards what each one is.
#pragma once

#include <optional>
#include <vector>

#include "binary/image_reader.hpp"

namespace cuprobe {

/// A marker that no whole container follows.
struct FalseStart {
  std::uint64_t offset = 0;
  Failure failure;
};

class Finds {
 public:
  /// At any alignment, anywhere in `source`. Every container starts as Role::loose.
  Finds(Source& source, Depth depth);

  /// Gives a role to the containers of a section, which must hold nothing else.
  void claim(Range section, Role role);
  /// The container that starts at `offset`, or null.
  FoundContainer* at(std::uint64_t offset);
  bool empty() const { return found_.empty(); }
  /// What was plainly a container but is broken, wherever it lies.
  const std::optional<Failure>& damage() const { return damage_; }

  std::vector<Container> take_containers();

 private:
  std::uint64_t read_container(Window& window, ImageReader& images, std::uint64_t offset);

  std::vector<FoundContainer> found_;
  std::vector<FalseStart> false_starts_;
  std::optional<Failure> damage_;
  std::size_t image_count_ = 0;
};

/// Refuses a file, or an archive of files, with more than the limits allow.
void check_counts(std::size_t containers, std::size_t images);

}  // namespace cuprobe
