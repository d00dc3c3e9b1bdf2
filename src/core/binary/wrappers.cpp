// Finds the wrappers of any host format, and gives roles to the containers that they lead to.
#include "core/binary/wrappers.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <cuprobe/binary.hpp>

#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/binary/container.hpp"
#include "core/binary/search.hpp"
#include "core/binary/window.hpp"

namespace cuprobe {

void find_wrappers(Source& source, Range range, std::vector<Wrapper>& wrappers) {
  struct Layout {
    std::uint32_t magic;
    std::uint32_t version;
    std::uint64_t pointer;
  };
  Window window(source, range.end());
  std::uint64_t next = range.offset;
  while (const auto offset = window.find(kWrapperMarker, next)) {
    next = *offset + kWrapperMarker.size();
    const std::string_view bytes = window.peek(*offset, sizeof(Layout));
    if (bytes.size() < sizeof(Layout)) break;
    const auto wrapper = load<Layout>(bytes);
    if (wrapper.version != 1 && wrapper.version != 2) continue;
    wrappers.push_back(
        {wrapper.version == 2, *offset + offsetof(Layout, pointer), wrapper.pointer, {}});
    check_counts(wrappers.size(), 0);
  }
}

bool roles_depend_on(const std::vector<Wrapper>& wrappers, const FoundCode& found) {
  return wrappers.size() > found.claimed() ||
         any(wrappers, [](const Wrapper& wrapper) { return wrapper.is_link; });
}

Wrapper* with_pointer_at(std::vector<Wrapper>& wrappers, std::optional<std::uint64_t> offset) {
  const auto is_before = [&](const Wrapper& wrapper) { return wrapper.pointer_offset < offset; };
  const auto found = std::partition_point(wrappers.begin(), wrappers.end(), is_before);
  return found != wrappers.end() && found->pointer_offset == offset ? &*found : nullptr;
}

void settle_roles(const std::vector<Wrapper>& wrappers, FoundCode& found, Binary& binary) {
  const auto container_of = [&](const Wrapper& wrapper) {
    return wrapper.container ? found.at(*wrapper.container) : nullptr;
  };
  const bool has_link =
      any(wrappers, [&](const Wrapper& w) { return w.is_link && container_of(w) != nullptr; });
  for (const Wrapper& wrapper : wrappers) {
    FoundContainer* target = container_of(wrapper);
    if (target == nullptr) continue;
    Role& role = target->container.role;
    if (wrapper.is_link) {
      role = Role::linked;
    } else if (role == Role::loose) {  // No section says what it is, so go by its content.
      role = has_link && target->looks_relocatable ? Role::relocatable : Role::registered;
    }
  }
  const bool lost_link =
      any(wrappers, [&](const Wrapper& w) { return w.is_link && container_of(w) == nullptr; });
  binary.containers = found.take_containers();
  if (lost_link && find_with(binary.containers, &Container::role, Role::relocatable) != nullptr) {
    binary.unknown = "the result of its device link cannot be found";
  }
}

}  // namespace cuprobe
