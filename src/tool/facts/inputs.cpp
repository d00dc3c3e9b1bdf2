// What the configuration of a container image says.
#include "tool/facts/inputs.hpp"

#include <string_view>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

std::string ContainerImage::platform() const {
  std::vector<std::string> parts{os, architecture, variant};
  remove_where(parts, [](const std::string& part) { return part.empty(); });
  return join(parts, "/");
}

std::string ContainerImage::path() const { return top.text().substr(0, top.text().size() - 1); }

std::optional<std::string> ContainerImage::variable(const std::string& key) const {
  std::optional<std::string> value;
  for (std::string_view entry : env) {
    if (consume(entry, key + '=')) value = entry;
  }
  return value;
}

}  // namespace cuprobe
