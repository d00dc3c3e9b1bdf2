// A wrapper is what host code hands to the CUDA runtime: a pointer to one container. Following the
// wrappers tells how each container gets to the driver.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>

#include "core/base/source.hpp"
#include "core/binary/search.hpp"

namespace cuprobe {

constexpr std::string_view kWrapperMarker = "\xB1\x43\x62\x46";

struct Wrapper {
  bool is_link = false;                    ///< Of a device link, not of a translation unit.
  std::uint64_t pointer_offset = 0;        ///< Where in the file its pointer is.
  std::uint64_t pointer = 0;               ///< Zero where only a relocation holds the value.
  std::optional<std::uint64_t> container;  ///< The file offset that the pointer leads to.
};

/// Adds the wrappers within `range`, in the order of their offsets.
void find_wrappers(Source& source, Range range, std::vector<Wrapper>& wrappers);

/// False where the sections have told every role. The relocations that may be needed to follow
/// the wrappers are then left unread.
bool roles_depend_on(const std::vector<Wrapper>& wrappers, const FoundCode& found);

/// The wrapper whose pointer lies at a file offset, or null.
Wrapper* with_pointer_at(std::vector<Wrapper>& wrappers, std::optional<std::uint64_t> offset);

/// Marks the containers that wrappers lead to, and moves all containers into `binary`.
void settle_roles(const std::vector<Wrapper>& wrappers, FoundCode& found, Binary& binary);

}  // namespace cuprobe
